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

/* Those of the rows, the inputs and the outputs. */
static bool scan_counts(Scanner *scanner, int64_t counts[3]) {
    for (int i = 0; i < 3; i++) {
        Scanner word = scanner_of(scan_word(scanner));
        if (!scan_count(&word, &counts[i]) || !scan_end(&word)) return false;
    }
    return true;
}

/* A table without a header may begin with three whole numbers too, but they will not count all that follows. */
bool is_fann_data(const Source *source) {
    Span text = source->bytes;
    if (!text_begin(&text, &(Error){{0}})) return false;
    Scanner scanner = scanner_of(text);
    int64_t counts[3], words = 0;
    if (!scan_counts(&scanner, counts)) return false;
    if (!source->dataset->request.options.headerless) return true;
    while (scan_word(&scanner).size) words++;
    return words > 0 && (double)words == (double)counts[0] * (double)(counts[1] + counts[2]);
}

static bool suggest_table(Error *error) {
    return fail(error, "%s; if the file is a table without a header, set data.header = false", error->message);
}

bool read_fann_data(const Source *source, Error *error) {
    Span text = source->bytes;
    int input, target;
    if (!text_begin(&text, error) || !source_find_pair(source, "FANN data", &input, &target, error)) return false;

    Scanner scanner = scanner_of(text);
    int64_t counts[3];
    if (!scan_counts(&scanner, counts)) return fail(error, "expected FANN's counts of rows, inputs and outputs");
    int64_t rows = counts[0];
    Part parts[2] = {{.width = counts[1]}, {.width = counts[2]}};
    if (!bind_part(source, input, &parts[0], error) || !bind_part(source, target, &parts[1], error))
        return suggest_table(error);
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
