#ifndef NNC_FRONTEND_DATA_NPY_H
#define NNC_FRONTEND_DATA_NPY_H

#include "frontend/data/array.h"

#include <stdio.h>

/* The array points into the file. */
bool npy_parse(Span file, Array *array, Error *error);

/* Writes all that precedes `rows` dense rows of a field in NumPy's format. */
void npy_write_header(FILE *stream, const Field *field, int rows);

#endif
