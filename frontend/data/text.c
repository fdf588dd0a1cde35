/* Plain text, as windows of bytes. The target is the window one byte later, or the one byte that follows it. */
#include "frontend/data/reader.h"
#include "frontend/data/words.h"

#include <inttypes.h>

static bool check_bytes(Span text, const Field *field, Error *error) {
    if (!field->class_count || field->class_count > UINT8_MAX) return true;
    int64_t line = 1;
    for (const char *at = text.data, *end = at + text.size; at < end; line += ends_line(at++, end))
        if ((uint8_t)*at >= field->class_count)
            return fail(error,
                        "line %" PRId64 ": byte %d is out of range 0..%d of field '%s'; nnc.index(256, ...) takes "
                        "any text",
                        line, (uint8_t)*at, field->class_count - 1, field->name);
    return true;
}

static bool take_windows(const Source *source, int i, int spare, Error *error) {
    const Field *field = source_field(source, i);
    FieldData *data = source_data(source, i);
    data->lines =
        (Array){.type = NNC_STORED_U8, .rank = 1, .dims = {(int64_t)source->bytes.size}, .data = source->bytes.data};
    data->count = (int)shape_elements(&field->shape);
    data->spare = spare;
    return check_bytes(source->bytes, field, error);
}

/* Only a field such as nnc.index(256, 64) takes bytes. */
bool is_plain_text(const Source *source) {
    for (int i = 0; i < source->fields.count; i++)
        if (source_field(source, i)->dtype == DTYPE_F32 || source_field(source, i)->class_names) return false;
    return !source->dataset->request.options.headerless;
}

bool read_text(const Source *source, Error *error) {
    if (source->dataset->request.options.horizon)
        return fail(error, "the targets of a text are always one byte later; remove data.horizon");
    int input, target;
    if (!source_find_pair(source, "a .txt file", &input, &target, error)) return false;
    if (input < 0)
        return fail(error, "a .txt file gives target '%s' only along with its input",
                    source_field(source, target)->name);
    if (!take_windows(source, input, target >= 0, error)) return false;

    int window = source_data(source, input)->count;
    int64_t span = (int64_t)window + (target >= 0);
    if (target >= 0) {
        if (!take_windows(source, target, 0, error)) return false;
        int count = source_data(source, target)->count;
        if (count != window && count != 1)
            return fail(error, "target '%s' must hold %d bytes, as the input does, or 1; it holds %d",
                        source_field(source, target)->name, window, count);
    }
    if (span > (int64_t)source->bytes.size || span > INT32_MAX)
        return fail(error, "a row takes %" PRId64 " bytes, but the text has only %zu", span, source->bytes.size);
    Dataset *dataset = source->dataset;
    dataset->span = span;
    dataset->stride = dataset->request.options.stride ? dataset->request.options.stride : window;
    return true;
}
