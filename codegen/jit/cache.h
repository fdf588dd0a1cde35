/* What is kept on disk between runs: in $NNC_CACHE_DIR, else $XDG_CACHE_HOME/nnc, else ~/.cache/nnc. Nothing here is an
   error. An entry that is damaged, or that another build of the compiler wrote, counts as missing, and one that cannot
   be written is left out. */
#ifndef NNC_CODEGEN_CACHE_H
#define NNC_CODEGEN_CACHE_H

#include "ir/support/arena.h"
#include "ir/support/bytes.h"
#include "ir/support/digest.h"

#include <stdbool.h>

enum { CACHE_LIMIT_BYTES = 256 << 20, CACHE_LIMIT_ENTRIES = 4096 };

/* It ends in a slash, and may not exist yet. NULL if the environment names none. */
char *cache_folder(Arena *arena);

bool cache_read(Arena *arena, Digest key, Bytes *content);
/* The entry appears whole or not at all. Those used longest ago make way for it. */
void cache_write(Digest key, Bytes content);
/* Keeps to the limits after the runtime has added an OpenCL program to the folder. */
void cache_trim(void);

/* The whole of a regular file, of at most CACHE_LIMIT_BYTES. */
bool read_whole_file(Arena *arena, const char *path, Bytes *content);

#endif
