/* One tensor for each field, by name. The runtime parses the file. */
#include "frontend/data/reader.h"
#include "frontend/data/words.h"

#include <string.h>

static bool report_missing(const nnc_safetensors *file, const Field *field, Error *error) {
    enum { LISTED = 12 };
    char shown[EXCERPT_BYTES];
    fail(error, "no tensor named '%s'; the file holds%s", field->name, file->count ? "" : " none");
    for (size_t i = 0; i < file->count && i < LISTED; i++)
        fail(error, "%s%s '%s'", error->message, i ? "," : "", excerpt(as_span(file->tensors[i].name), shown));
    return fail(error, "%s%s", error->message, file->count > LISTED ? " and more" : "");
}

static bool take_tensor(const nnc_stored *tensor, const Field *field, Array *array, Error *error) {
    if (tensor->type == NNC_STORED_OTHER) return fail(error, "nnc does not read its element type");
    if (tensor->rank > MAX_USER_RANK) return fail(error, "it has more than the limit of %d axes", MAX_USER_RANK);
    *array = (Array){.type = tensor->type, .rank = tensor->rank, .data = tensor->data};
    memcpy(array->dims, tensor->shape, tensor->rank * sizeof *array->dims);
    return array_check(array, field, error);
}

static bool take_tensors(const Source *source, const nnc_safetensors *file, Error *error) {
    bool is_only = source->is_for_one_field && file->count == 1; /* its name then does not matter */
    for (int i = 0; i < source->fields.count; i++) {
        const Field *field = source_field(source, i);
        const nnc_stored *tensor = nnc_safetensors_find(file, is_only ? file->tensors->name : field->name);
        if (!tensor) return report_missing(file, field, error);
        if (!take_tensor(tensor, field, &source_data(source, i)->lines, error))
            return fail(error, "tensor '%s': %s", tensor->name, error->message);
    }
    return true;
}

bool read_safetensors(const Source *source, Error *error) {
    nnc_safetensors file;
    if (!nnc_safetensors_parse(&file, source->bytes.data, source->bytes.size, error->message)) return false;
    bool ok = take_tensors(source, &file, error);
    nnc_safetensors_free(&file);
    return ok;
}
