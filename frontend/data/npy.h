#ifndef NNC_FRONTEND_DATA_NPY_H
#define NNC_FRONTEND_DATA_NPY_H

#include "frontend/data/field.h"

#include <stdio.h>

/* Writes all that precedes `rows` dense rows of a field in NumPy's format. */
void npy_write_header(FILE *stream, const Field *field, int rows);

#endif
