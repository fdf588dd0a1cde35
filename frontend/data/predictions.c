#include "frontend/data/predictions.h"

#include "frontend/data/csv_writer.h"
#include "frontend/data/npy.h"
#include "frontend/data/reader.h"
#include "frontend/data/words.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct Predictions {
    PredictionsRequest request;
    Arena arena;
    nnc_new_file file; /* zeroed for standard output, and once committed */
    FILE *stream;
    char separator;  /* of a table; 0 for a binary format */
    int64_t *starts; /* where each output begins in a binary file */
    int rows;
};

static bool write_failed(const Predictions *predictions, Error *error) {
    const char *path = predictions->request.path;
    return fail(error, "cannot write %s: %s", path ? path : "to standard output", strerror(errno));
}

static bool write_safetensors_header(Predictions *predictions, Error *error) {
    const PredictionsRequest *request = &predictions->request;
    nnc_stored *tensors = NEW(&predictions->arena, nnc_stored, request->output_count);
    for (int i = 0; i < request->output_count; i++) {
        const Field *output = &request->outputs[i];
        if (output->shape.rank >= NNC_MAX_RANK)
            return fail(error, "output '%s' has more than the limit of %d axes", output->name, NNC_MAX_RANK);
        tensors[i] = (nnc_stored){.name = output->name,
                                  .type = stored_type_of(output->dtype),
                                  .rank = output->shape.rank + 1,
                                  .shape = {dataset_rows(request->dataset)}};
        for (int axis = 0; axis < output->shape.rank; axis++) tensors[i].shape[axis + 1] = output->shape.dims[axis];
    }
    size_t size;
    char *header = nnc_safetensors_header(tensors, request->output_count, NULL, &size, error->message);
    if (!header) return false;
    fwrite(header, 1, size, predictions->stream);
    free(header);
    for (int i = 0; i < request->output_count; size += tensors[i++].bytes) predictions->starts[i] = (int64_t)size;
    return true;
}

static bool begin(Predictions *predictions, Error *error) {
    const PredictionsRequest *request = &predictions->request;
    const char *path = request->path;
    char extension[EXTENSION_BYTES] = "";
    if (path) path_extension(path, extension);
    bool is_npy = strcmp(extension, "npy") == 0;
    if (!*extension || strcmp(extension, "csv") == 0) predictions->separator = ',';
    else if (strcmp(extension, "tsv") == 0) predictions->separator = '\t';
    else if (!is_npy && strcmp(extension, "safetensors") != 0)
        return fail(error, "%s: expected the extension .csv, .tsv, .npy or .safetensors", path);
    if (is_npy && request->output_count != 1)
        return fail(error, "%s: an npy file holds one array, but there are %d outputs; use .safetensors or .csv", path,
                    request->output_count);
    if (!predictions->separator && request->dataset->request.keep_count)
        return fail(error, "%s: --keep copies text, which only .csv and .tsv files hold", path);

    if (path && !nnc_file_create(&predictions->file, path, error->message)) return false;
    predictions->stream = path ? predictions->file.stream : stdout;
    if (is_npy) npy_write_header(predictions->stream, request->outputs, dataset_rows(request->dataset));
    return is_npy || predictions->separator || write_safetensors_header(predictions, error);
}

Predictions *predictions_open(const PredictionsRequest *request, Error *error) {
    Arena arena = {0};
    Predictions *predictions = NEW(&arena, Predictions, 1);
    predictions->request = *request;
    predictions->starts = NEW(&arena, int64_t, request->output_count);
    predictions->arena = arena;
    if (begin(predictions, error)) return predictions;
    predictions_close(predictions);
    return NULL;
}

bool predictions_add(Predictions *predictions, const void *const *values, int rows, Error *error) {
    const PredictionsRequest *request = &predictions->request;
    FILE *stream = predictions->stream;
    if (predictions->separator) {
        /* Not before now, so that a run that fails at once prints nothing. */
        if (predictions->rows == 0) csv_write_header(stream, predictions->separator, request);
        csv_write_rows(stream, predictions->separator, request, values, (RowRange){predictions->rows, rows});
    }
    for (int i = 0; !predictions->separator && i < request->output_count; i++) {
        int64_t bytes = (int64_t)field_bytes(&request->outputs[i], 1);
        if (request->output_count > 1 &&
            fseeko(stream, predictions->starts[i] + predictions->rows * bytes, SEEK_SET) != 0)
            return write_failed(predictions, error);
        fwrite(values[i], bytes, rows, stream);
    }
    predictions->rows += rows;
    return !ferror(stream) || write_failed(predictions, error);
}

bool predictions_commit(Predictions *predictions, Error *error) {
    int rows = dataset_rows(predictions->request.dataset);
    if (predictions->rows != rows)
        return fail(error, "expected predictions for %d rows, found %d", rows, predictions->rows);
    if (!predictions->request.path) return fflush(stdout) == 0 || write_failed(predictions, error);
    bool ok = nnc_file_commit(&predictions->file, error->message);
    predictions->file = (nnc_new_file){0};
    return ok;
}

void predictions_close(Predictions *predictions) {
    if (!predictions) return;
    if (predictions->file.stream) nnc_file_discard(&predictions->file);
    Arena arena = predictions->arena;
    arena_free(&arena);
}
