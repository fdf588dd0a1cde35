/* What a program asks of a data set: the fields of a row, and where and how to find them. */
#ifndef NNC_FRONTEND_DATA_FIELD_H
#define NNC_FRONTEND_DATA_FIELD_H

#include "ir/graph/shape.h"

#include <stddef.h>

typedef struct {
    const char *name;
    DType dtype;
    Shape shape; /* of one row: rank 0 for a scalar */
    bool is_target;
    bool is_optional;               /* an instance may run without it, and it then holds zeros */
    int class_count;                /* of an index, whose values lie in 0..class_count-1; otherwise 0 */
    const char *const *class_names; /* class_count of them, or NULL */
    bool has_ignore_index;          /* a loss skips the label `ignore_index`, which may then be out of range */
    int ignore_index;
} Field;

static inline size_t field_bytes(const Field *field, int rows) {
    return (size_t)shape_elements(&field->shape) * dtype_size(field->dtype) * rows;
}

typedef struct {
    const char *field; /* NULL: the file holds every field that has no file of its own */
    const char *path;
} DataFile;

typedef struct {
    const DataFile *items;
    int count;
} DataFiles;

/* One entry of data.columns. */
typedef struct {
    const char *field;
    const char *const *names;
    int count;
} FieldColumns;

typedef enum { MISSING_IS_ERROR, MISSING_NUMBER, MISSING_PREVIOUS, MISSING_DROP } MissingCells;

/* A script's `data` table, but for its paths. Zeroed options are the defaults. */
typedef struct {
    const FieldColumns *columns;
    int column_count;
    MissingCells missing;
    double missing_number;
    int window, stride;
} DataOptions;

#endif
