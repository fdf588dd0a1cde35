/* A kernel's pattern is the kernel without the places of its tensors, so equal layers and time steps have the same.
   Whatever is worked out from a pattern holds for all of its kernels: a field that patterns are not told apart by is
   not in them. */
#ifndef NNC_CODEGEN_PATTERN_H
#define NNC_CODEGEN_PATTERN_H

#include "codegen/schedule/tree/access.h"

/* With only its arena set, it is empty. */
typedef struct {
    Arena *arena;
    KernelList kernels; /* a pattern's `id` is its position here */
    Table numbers;
    LIST(char) key;
} Patterns;

Kernel *pattern_of(Patterns *patterns, const Kernel *kernel);

/* How many elements further on in its tensor an access lies than its pattern's does. */
int64_t pattern_distance(const Access *access);
int64_t fetch_distance(const Fetch *fetch);

#endif
