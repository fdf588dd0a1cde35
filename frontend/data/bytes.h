/* The contents of a data file, and memory that grows while one is read. */
#ifndef NNC_FRONTEND_DATA_BYTES_H
#define NNC_FRONTEND_DATA_BYTES_H

#include "ir/support/error.h"
#include "runtime/os/file.h"

#include <stdint.h>

enum {
    MAX_LOADED_GIB = 16, /* of one unpacked file, or one field of a parsed one */
    /* Past GZIP_GRACE_BYTES, a file may unpack to this many times its size. */
    MAX_GZIP_RATIO = 200,
    GZIP_GRACE_BYTES = 64 << 20,
};

static inline bool grows_too_much(uint64_t packed, uint64_t unpacked) {
    return unpacked > GZIP_GRACE_BYTES && unpacked / MAX_GZIP_RATIO > packed;
}

/* A zeroed Buffer is empty. Unlike a list in an arena it fails cleanly, and leaves no old copies behind. */
typedef struct {
    char *data;
    size_t size, capacity;
} Buffer;

bool buffer_reserve(Buffer *buffer, size_t more, Error *error);
void buffer_free(Buffer *buffer);

/* Room for `bytes` more at the end, or NULL. */
static inline void *buffer_extend(Buffer *buffer, size_t bytes, Error *error) {
    if (buffer->capacity - buffer->size <= bytes && !buffer_reserve(buffer, bytes + 1, error)) return NULL;
    buffer->size += bytes;
    return buffer->data + buffer->size - bytes;
}

typedef struct {
    const char *data;
    size_t size;
} Span;

bool span_starts_with(Span span, const char *prefix);

/* A file, mapped, or else unpacked from gzip or decoded. */
typedef struct {
    Span bytes;
    nnc_file_view view;
    Buffer unpacked;
} Contents;

/* The error names the path. Close the contents whether or not this succeeds. */
bool contents_open(Contents *contents, const char *path, Error *error);
/* If the bytes begin with UTF-16's byte-order mark, it replaces them with their UTF-8. */
bool contents_decode(Contents *contents, Error *error);
void contents_close(Contents *contents);

#endif
