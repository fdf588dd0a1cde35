#ifndef NNC_IR_BYTES_H
#define NNC_IR_BYTES_H

#include <stddef.h>

typedef struct {
    char *data;
    size_t size;
} Bytes;

#endif
