/* The safetensors format. What it reads is untrusted. Errors have room for NNC_ERROR_BYTES. */
#ifndef NNC_SAFETENSORS_H
#define NNC_SAFETENSORS_H

#include "../nnc.h"

#include <stdbool.h>

/* The first three are nnc_type's. */
typedef enum {
    NNC_STORED_F32,
    NNC_STORED_I32,
    NNC_STORED_U8,
    NNC_STORED_F64,
    NNC_STORED_F16,
    NNC_STORED_BF16,
    NNC_STORED_I8,
    NNC_STORED_I16,
    NNC_STORED_U16,
    NNC_STORED_U32,
    NNC_STORED_I64,
    NNC_STORED_U64,
    NNC_STORED_BOOL,
    NNC_STORED_OTHER, /* a type that nnc does not read; it is an error only to use the tensor */
} nnc_stored_type;

const char *nnc_stored_name(nnc_stored_type type);
size_t nnc_stored_size(nnc_stored_type type);
/* Element `index` of little-endian data, which need not be aligned. */
double nnc_stored_value(nnc_stored_type type, const void *data, size_t index);

typedef struct {
    const char *name;
    nnc_stored_type type;
    int rank;
    int64_t shape[NNC_MAX_RANK];
    const void *data; /* not aligned */
    size_t bytes;
} nnc_stored;

typedef struct {
    nnc_stored *tensors; /* in the order of their names */
    size_t count;
    struct json_t *header;
} nnc_safetensors;

/* Whether a JSON object begins where the header should. */
bool nnc_safetensors_announced(const void *data, size_t size);
/* Checks the whole file, and points into `data`. The error gives the cause, for the caller to put after "PATH: ". */
bool nnc_safetensors_parse(nnc_safetensors *file, const void *data, size_t size, char *error);
const nnc_stored *nnc_safetensors_find(const nnc_safetensors *file, const char *name);
/* NULL if the key is absent. */
const char *nnc_safetensors_metadata(const nnc_safetensors *file, const char *key);
void nnc_safetensors_free(nnc_safetensors *file);

/* All that precedes the tensors' data, which follows in the order given; the caller frees it. It ignores `data` and
   sets `bytes`. `metadata` is NULL, or keys and values in turn followed by NULL; a value of NULL is left out. */
char *nnc_safetensors_header(nnc_stored *tensors, size_t count, const char *const *metadata, size_t *size, char *error);
/* Writes a file, whole or not at all. It sets `bytes`. */
bool nnc_safetensors_write(const char *path, nnc_stored *tensors, size_t count, char *error);

#endif
