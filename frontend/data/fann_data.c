/* FANN's training data: the counts of rows, inputs and outputs, then each row's inputs and outputs. */
#include "frontend/data/reader.h"
#include "frontend/data/scanner.h"

#include <inttypes.h>

/* The inputs or the outputs of a row. */
typedef struct {
    int64_t width;
    const Field *field; /* NULL if no field takes them */
    FieldData *data;
} Part;

static bool read_part(Scanner *scanner, const Part *part, Error *error) {
    void *values = NULL;
    if (part->field) {
        values = buffer_extend(&part->data->owned, part->width * dtype_size(part->field->dtype), error);
        if (!values) return false;
    }
    for (int64_t i = 0; i < part->width; i++) {
        Scanner before = *scanner;
        Span word = scan_word(scanner);
        Number number;
        if (word.size == 0)
            return fail(error, "the header promises more rows than the file holds: it ends on line %" PRId64,
                        before.line);
        if (parse_number(word, &number) != word.size || number.mark == ',')
            return scan_fail(&before, "a number such as -1.5", error);
        if (!part->field) continue;
        if (!field_accepts(part->field, number.value, error))
            return fail(error, "line %" PRId64 ", field '%s': %s", scanner->line, part->field->name, error->message);
        store_value(part->field->dtype, values, i, number.value);
    }
    return true;
}

static bool bind_part(const Source *source, int i, Part *part, Error *error) {
    if (i < 0) return true;
    part->field = source_field(source, i);
    part->data = source_data(source, i);
    int64_t elements = shape_elements(&part->field->shape);
    return part->width == elements ||
           fail(error, "field '%s' expects %" PRId64 " values in a row, but the header gives %" PRId64 " %s",
                part->field->name, elements, part->width, part->field->is_target ? "outputs" : "inputs");
}

bool read_fann_data(const Source *source, Error *error) {
    Span text = source->bytes;
    int input, target;
    if (!text_begin(&text, error) || !source_find_pair(source, "FANN data", &input, &target, error)) return false;

    Scanner scanner = scanner_of(text);
    int64_t rows;
    Part parts[2] = {0};
    int64_t *const counts[] = {&rows, &parts[0].width, &parts[1].width};
    for (int i = 0; i < 3; i++) {
        Scanner before = scanner, word = scanner_of(scan_word(&scanner));
        if (scan_count(&word, counts[i]) && scan_end(&word)) continue;
        scan_fail(&before, "FANN's counts of rows, inputs and outputs", error);
        return fail(error, "%s; if the file is a table, rename it to end in .csv", error->message);
    }
    if (!bind_part(source, input, &parts[0], error) || !bind_part(source, target, &parts[1], error)) return false;
    if (rows == 0) return fail(error, "the file has no rows");

    for (int64_t row = 0; row < rows; row++)
        if (!read_part(&scanner, &parts[0], error) || !read_part(&scanner, &parts[1], error)) return false;
    if (!scan_end(&scanner))
        return fail(error, "line %" PRId64 ": more values follow the %" PRId64 " rows that the header promises",
                    scanner.line, rows);
    for (Part *part = parts; part < parts + 2; part++)
        if (part->field) part->data->lines = array_of_field(part->field, part->data->owned.data, rows, part->width);
    return true;
}
