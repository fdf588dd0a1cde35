/* A linker just large enough for kernels: ELF objects that refer to nothing but their own constants. */
#ifndef NNC_CODEGEN_NATIVE_IMAGE_H
#define NNC_CODEGEN_NATIVE_IMAGE_H

#include "codegen/jit/cache.h"
#include "ir/support/error.h"

#define IMAGE_PREFIX "kernel_"

/* An image runs as it is at any page boundary. It starts with a uint64_t for each kernel, the offset of its code.
   In the objects, kernel k is the symbol IMAGE_PREFIX followed by k. */
bool image_link(Arena *arena, const Bytes *objects, int object_count, int kernel_count, Bytes *image, Error *error);

#endif
