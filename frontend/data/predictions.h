/* Writes a model's outputs for each row of a data set. A file appears whole or not at all. */
#ifndef NNC_FRONTEND_DATA_PREDICTIONS_H
#define NNC_FRONTEND_DATA_PREDICTIONS_H

#include "frontend/data/dataset.h"

typedef struct {
    const char *path;     /* safetensors, npy, CSV or TSV by its extension; NULL is CSV on standard output */
    const Field *outputs; /* only the name, the type and the shape of one row are used */
    int output_count;
    const Dataset *dataset; /* gives the number of rows, the kept columns and the names of classes */
} PredictionsRequest;

typedef struct Predictions Predictions;

/* Fails, returning NULL, if the file cannot be written or its format cannot hold these outputs. */
Predictions *predictions_open(const PredictionsRequest *request, Error *error);
/* Adds the next `rows` rows, in file order. `values` has one array for each output. */
bool predictions_add(Predictions *predictions, const void *const *values, int rows, Error *error);
/* Call once every row has been added. */
bool predictions_commit(Predictions *predictions, Error *error);
/* Frees the writer, and discards a file that was not committed. Takes NULL. */
void predictions_close(Predictions *predictions);

#endif
