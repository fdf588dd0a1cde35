/* Numbers as a file stores them, read in place and converted to a field's type on the way into a batch. */
#ifndef NNC_FRONTEND_DATA_ARRAY_H
#define NNC_FRONTEND_DATA_ARRAY_H

#include "frontend/data/bytes.h"
#include "frontend/data/field.h"
#include "runtime/checkpoint/safetensors.h"

/* A row of a field has up to MAX_USER_RANK - 1 axes; the first axis here counts the rows. */
typedef struct {
    nnc_stored_type type;
    bool big_endian, fortran_order;
    int rank;
    int64_t dims[MAX_USER_RANK];
    const char *data; /* not aligned */
} Array;

nnc_stored_type stored_type_of(DType dtype);

/* A dense array of `rows` rows in the field's own type. */
Array array_of_field(const Field *field, const char *data, int64_t rows, int64_t row_elements);

/* Points the array at `data`, if that has exactly the size that its type and shape promise. */
bool array_attach(Array *array, Span data, Error *error);
/* Whether the array has the field's shape, and only values that the field can hold. */
bool array_check(const Array *array, const Field *field, Error *error);

int64_t array_row_elements(const Array *array);
/* Copies `count` rows from `first` on. */
void array_read(const Array *array, int64_t first, int64_t count, DType dtype, void *out);

/* The error gives the cause alone, such as "7 is out of range 0..4". */
bool field_accepts(const Field *field, double value, Error *error);

/* `value` must be one that the field accepts. */
static inline void store_value(DType dtype, void *values, int64_t index, double value) {
    switch (dtype) {
    case DTYPE_F32: ((float *)values)[index] = (float)value; break;
    case DTYPE_I32: ((int32_t *)values)[index] = (int32_t)value; break;
    case DTYPE_U8: ((uint8_t *)values)[index] = (uint8_t)value; break;
    }
}

#endif
