/* Which build of the compiler this is. */
#ifndef NNC_CODEGEN_IDENTITY_H
#define NNC_CODEGEN_IDENTITY_H

#include "ir/support/digest.h"

#include <stdbool.h>

/* Adds the linker's hash of the program or library that holds this code. It is read from memory, and so stays right
   when the file is replaced. False if there is none. */
bool digest_compiler(Digest *digest);

#endif
