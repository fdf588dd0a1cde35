/* Finding the LLVM module, and compiling with it. */
#ifndef NNC_CODEGEN_NATIVE_COMPILE_H
#define NNC_CODEGEN_NATIVE_COMPILE_H

#include "codegen/jit/cache.h"
#include "codegen/jit/native.h"

/* A hash of all that decides the build's machine code: its kernels, its target and the module's own bytes. */
bool native_key(Arena *arena, const Build *build, uint64_t *key, Error *error);
/* Compiles on all the processors that this process may use, and links the result as image.h describes. */
bool native_image(Arena *arena, const Build *build, Bytes *image, Error *error);

#endif
