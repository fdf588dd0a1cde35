/* Writing weights and checkpoints. */
#include "checkpoint.h"

#if NNC_WITH_CHECKPOINTS

#include "../os/file.h"

#include <stdlib.h>
#include <string.h>

/* A file's layout, known before any of it is written. */
typedef struct {
    bool is_checkpoint;
    nnc_stored *stored;
    int *sources; /* the model's tensor for each of `stored` but the checksum */
    size_t count;
    char *header;
    size_t header_size, size;
} Contents;

/* A stream, or else memory. */
typedef struct {
    FILE *stream;
    char *memory;
    uint64_t checksum;
} Sink;

static void free_contents(Contents *contents) {
    for (size_t s = 0; s < contents->count; s++) free((char *)contents->stored[s].name);
    free(contents->stored);
    free(contents->sources);
    free(contents->header);
}

static bool list_tensors(const nnc_model *model, Contents *contents) {
    /* There are more slots for names than names, which leaves one for the checksum. */
    contents->stored = calloc(model->names.mask + 1, sizeof *contents->stored);
    contents->sources = calloc(model->names.mask + 1, sizeof *contents->sources);
    if (!contents->stored || !contents->sources) return false;
    for (int t = 0; t < (int)model->program->tensor_count; t++) {
        const nnc_plan_tensor *tensor = &model->program->tensors[t];
        if (!nnc_is_saved(model, t, contents->is_checkpoint)) continue;
        for (int k = 0; nnc_tensor_name(tensor, k); k++) {
            contents->sources[contents->count] = t;
            nnc_stored *stored = &contents->stored[contents->count++];
            stored->name = nnc_format("%s%s", nnc_role_prefix(tensor->role), nnc_tensor_name(tensor, k));
            if (!stored->name) return false;
            stored->type = (nnc_stored_type)tensor->type;
            stored->rank = tensor->rank;
            for (int d = 0; d < tensor->rank; d++) stored->shape[d] = tensor->shape[d];
        }
    }
    contents->stored[contents->count] =
        (nnc_stored){.name = NNC_CHECKSUM, .type = NNC_STORED_U8, .rank = 1, .shape = {sizeof(uint64_t)}};
    return true;
}

/* A pass of its own, since what was written to a pipe or to the caller's memory cannot be taken back. */
static nnc_status check_finite(nnc_model *model, bool in_checkpoint) {
    nnc_status status = NNC_OK;
    void *spare = NULL;
    for (int t = 0; t < (int)model->program->tensor_count && status == NNC_OK; t++) {
        if (!nnc_is_saved(model, t, in_checkpoint)) continue;
        const void *values;
        status = nnc_view_tensor(model, t, &values, &spare);
        if (status == NNC_OK && !nnc_check_values(&model->program->tensors[t], values, NNC_GOING_OUT, model->error))
            status = nnc_fail(model->error, NNC_INVALID, "the model cannot be saved: %s", model->error);
    }
    free(spare);
    return status;
}

nnc_status nnc_check_finite(nnc_model *model) { return check_finite(model, true); }

static nnc_status lay_out(nnc_model *model, const nnc_saving *request, Contents *contents) {
    if (!list_tensors(model, contents)) return nnc_out_of_memory(model->error);
    const char *metadata[] = {
        "format",
        "pt", /* for the libraries that load weights into PyTorch */
        NNC_VERSION_KEY,
        contents->is_checkpoint ? NNC_CHECKPOINT_VERSION : NULL,
        NNC_PROGRESS_KEY,
        request->progress,
        NNC_FIELDS_KEY,
        request->fields,
        NULL,
    };
    size_t count = contents->count + contents->is_checkpoint;
    contents->header = nnc_safetensors_header(contents->stored, count, metadata, &contents->header_size, model->error);
    contents->size = contents->header_size;
    for (size_t s = 0; s < count; s++) contents->size += contents->stored[s].bytes;
    return contents->header ? NNC_OK : NNC_INVALID;
}

static void put(Sink *sink, const Contents *contents, const void *data, size_t size) {
    if (contents->is_checkpoint) sink->checksum = nnc_hash(sink->checksum, data, size);
    if (sink->memory) sink->memory = (char *)memcpy(sink->memory, data, size) + size;
    else fwrite(data, 1, size, sink->stream);
}

static nnc_status write_contents(nnc_model *model, const Contents *contents, Sink sink) {
    sink.checksum = NNC_HASH_START;
    put(&sink, contents, contents->header, contents->header_size);
    nnc_status status = NNC_OK;
    void *spare = NULL;
    for (size_t s = 0; s < contents->count && status == NNC_OK; s++) {
        const void *values;
        status = nnc_view_tensor(model, contents->sources[s], &values, &spare);
        if (status == NNC_OK) put(&sink, contents, values, contents->stored[s].bytes);
    }
    free(spare);
    uint64_t checksum = sink.checksum;
    if (status == NNC_OK && contents->is_checkpoint) put(&sink, contents, &checksum, sizeof checksum);
    return status;
}

static nnc_status write_file(nnc_model *model, const Contents *contents, const char *path) {
    nnc_new_file file;
    if (!nnc_file_create(&file, path, model->error)) return NNC_IO;
    nnc_status status = write_contents(model, contents, (Sink){.stream = file.stream});
    if (status == NNC_OK) return nnc_file_commit(&file, model->error) ? NNC_OK : NNC_IO;
    nnc_file_discard(&file);
    return status;
}

nnc_status nnc_save_with(nnc_model *model, const char *path, const nnc_saving *request) {
    if (!nnc_is_open(model)) return NNC_INVALID;
    if (!path) return nnc_null_argument(model, "the path");
    Contents contents = {.is_checkpoint = !request->weights_only};
    nnc_status status = lay_out(model, request, &contents);
    if (status == NNC_OK) status = check_finite(model, contents.is_checkpoint);
    if (status == NNC_OK) status = write_file(model, &contents, path);
    free_contents(&contents);
    return status;
}

nnc_status nnc_save(nnc_model *model, const char *path) { return nnc_save_with(model, path, &(nnc_saving){0}); }

nnc_status nnc_save_weights(nnc_model *model, const char *path) {
    return nnc_save_with(model, path, &(nnc_saving){.weights_only = true});
}

nnc_status nnc_save_memory(nnc_model *model, void *buffer, size_t capacity, size_t *size) {
    if (!nnc_is_open(model)) return NNC_INVALID;
    if (!size) return nnc_null_argument(model, "the place for the size");
    Contents contents = {.is_checkpoint = true};
    nnc_status status = lay_out(model, &(nnc_saving){0}, &contents);
    *size = contents.size;
    if (status == NNC_OK && buffer && capacity < contents.size)
        status = nnc_fail(model->error, NNC_INVALID, "the checkpoint needs %zu bytes, and the buffer has %zu",
                          contents.size, capacity);
    if (status == NNC_OK && buffer) status = check_finite(model, true);
    if (status == NNC_OK && buffer) status = write_contents(model, &contents, (Sink){.memory = buffer});
    free_contents(&contents);
    return status;
}

#else

nnc_status nnc_save(nnc_model *model, const char *path) {
    (void)path;
    return nnc_no_checkpoints(model);
}

nnc_status nnc_save_memory(nnc_model *model, void *buffer, size_t capacity, size_t *size) {
    (void)buffer, (void)capacity, (void)size;
    return nnc_no_checkpoints(model);
}

#endif
