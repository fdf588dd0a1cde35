/* Files that are built into the program. nnc_embed, in embed.cmake, makes a list of them that ends with a NULL name. */
#ifndef NNC_FRONTEND_EMBEDDED_H
#define NNC_FRONTEND_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *name, *data;
    size_t size;
} EmbeddedFile;

#endif
