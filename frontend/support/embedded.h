/* Files that are built into the program, in a list that ends with a NULL name. nnc_embed, in embed.cmake, makes one. */
#ifndef NNC_FRONTEND_EMBEDDED_H
#define NNC_FRONTEND_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *name, *data;
    size_t size;
} EmbeddedFile;

#endif
