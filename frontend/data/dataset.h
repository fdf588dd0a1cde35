/* Rows of data, read from any format, checked against a program's fields and gathered into batches. */
#ifndef NNC_FRONTEND_DATA_DATASET_H
#define NNC_FRONTEND_DATA_DATASET_H

#include "frontend/data/field.h"
#include "ir/support/error.h"

typedef struct {
    const Field *fields;
    int field_count;
    /* Targets are not read and need not exist, but are listed so that their columns never go to an input. */
    bool skip_targets;
    DataFiles files;
    DataOptions options;
    const char *const *keep; /* CSV columns to copy into predictions, as text */
    int keep_count;
} DataRequest;

typedef struct Dataset Dataset;

typedef struct {
    int first, count;
} RowRange;

/* Checks every value, so that gathering cannot fail. What `request` points to must outlive the data set.
 * Returns NULL on failure; otherwise there is at least one row. */
Dataset *dataset_open(const DataRequest *request, Error *error);
/* Rows with nothing in them, for the predictions of an entry that has no inputs. */
Dataset *dataset_without_fields(int rows);
void dataset_close(Dataset *dataset);

int dataset_rows(const Dataset *dataset);

/* Fails if a field that took the columns left over in two tables found them in different orders. */
bool datasets_agree(const Dataset *a, const Dataset *b, Error *error);

/* Holds out the last `fraction` of the rows. Windows that would reach into them are left out of `train`. */
bool dataset_split(const Dataset *dataset, double fraction, RowRange *train, RowRange *test, Error *error);

/* Both fill `batch` with rows of request.fields[field], in that field's type. */
void dataset_gather(const Dataset *dataset, int field, const int *rows, int count, void *batch);
void dataset_slice(const Dataset *dataset, int field, RowRange rows, void *batch);

/* The text of request.keep[column] in a row. */
const char *dataset_kept(const Dataset *dataset, int column, int row);

#endif
