/* NumPy's format: a magic string, a version, the length of a header that is a Python dictionary, and the values. */
#include "frontend/data/npy.h"

#include "frontend/data/reader.h"
#include "frontend/data/scanner.h"
#include "ir/support/integers.h"

#include <string.h>

static const char MAGIC[] = "\x93NUMPY";
enum { VERSION_AT = sizeof MAGIC - 1, LENGTH_AT = VERSION_AT + 2, ALIGNMENT = 64 };

static const char *const TYPE_CODES[NNC_STORED_OTHER] = {
    [NNC_STORED_F16] = "f2", [NNC_STORED_F32] = "f4", [NNC_STORED_F64] = "f8", [NNC_STORED_I8] = "i1",
    [NNC_STORED_I16] = "i2", [NNC_STORED_I32] = "i4", [NNC_STORED_I64] = "i8", [NNC_STORED_U8] = "u1",
    [NNC_STORED_U16] = "u2", [NNC_STORED_U32] = "u4", [NNC_STORED_U64] = "u8", [NNC_STORED_BOOL] = "b1",
};

static bool damaged(Error *error, const char *expected) {
    return fail(error, "the npy header is damaged: expected %s", expected);
}

static bool scan_string(Scanner *scanner, Span *text) {
    if (!scan_literal(scanner, "'") && !scan_literal(scanner, "\"")) return false;
    const char *close = memchr(scanner->at, scanner->at[-1], scanner->end - scanner->at);
    if (!close) return false;
    *text = (Span){scanner->at, close - scanner->at};
    scanner->at = close + 1;
    return true;
}

static bool scan_type(Scanner *scanner, Array *array, Error *error) {
    Span text;
    if (scan_literal(scanner, "[")) return fail(error, "the array has named fields; save each as an array of its own");
    if (!scan_string(scanner, &text) || text.size < 2) return damaged(error, "a type after 'descr'");
    array->big_endian = *text.data == '>';
    bool has_order = array->big_endian || *text.data == '<' || *text.data == '|' || *text.data == '=';
    for (array->type = 0; array->type < NNC_STORED_OTHER; array->type++)
        if (TYPE_CODES[array->type] &&
            span_equals((Span){text.data + has_order, text.size - has_order}, TYPE_CODES[array->type]))
            return true;
    char shown[EXCERPT_BYTES];
    return fail(error, "expected an array of numbers, found the type '%s'; convert it with astype",
                excerpt(text, shown));
}

static bool scan_shape(Scanner *scanner, Array *array, Error *error) {
    if (!scan_literal(scanner, "(")) return damaged(error, "a tuple after 'shape'");
    for (array->rank = 0; !scan_literal(scanner, ")"); array->rank++) {
        if (array->rank == MAX_USER_RANK)
            return fail(error, "the array has more than the limit of %d axes", MAX_USER_RANK);
        if (!scan_count(scanner, &array->dims[array->rank])) return damaged(error, "a size in 'shape'");
        scan_literal(scanner, "L"); /* as Python 2 wrote them */
        scan_literal(scanner, ",");
    }
    return true;
}

static bool scan_order(Scanner *scanner, Array *array, Error *error) {
    array->fortran_order = scan_literal(scanner, "True");
    return array->fortran_order || scan_literal(scanner, "False") ||
           damaged(error, "True or False after 'fortran_order'");
}

static bool scan_header(Scanner *scanner, Array *array, Error *error) {
    static const struct {
        const char *name;
        bool (*scan)(Scanner *scanner, Array *array, Error *error);
    } KEYS[] = {{"descr", scan_type}, {"fortran_order", scan_order}, {"shape", scan_shape}};
    enum { KEY_COUNT = sizeof KEYS / sizeof *KEYS };
    const char *expected = "the keys 'descr', 'fortran_order' and 'shape'";

    if (!scan_literal(scanner, "{")) return damaged(error, "a dictionary");
    unsigned seen = 0;
    while (!scan_literal(scanner, "}")) {
        Span name;
        if (!scan_string(scanner, &name) || !scan_literal(scanner, ":")) return damaged(error, expected);
        int key = 0;
        while (key < KEY_COUNT && !span_equals(name, KEYS[key].name)) key++;
        if (key == KEY_COUNT) return damaged(error, expected);
        if (!KEYS[key].scan(scanner, array, error)) return false;
        seen |= 1U << key;
        scan_literal(scanner, ",");
    }
    return seen == (1U << KEY_COUNT) - 1 || damaged(error, expected);
}

bool npy_parse(Span file, Array *array, Error *error) {
    if (!span_starts_with(file, MAGIC)) return fail(error, "not an npy file: it does not begin with \\x93NUMPY");
    if (file.size < LENGTH_AT + sizeof(uint32_t)) return fail(error, "the npy header is truncated");
    int version = (uint8_t)file.data[VERSION_AT];
    if (version < 1 || version > 3) return fail(error, "expected npy version 1, 2 or 3, found %d", version);

    nnc_stored_type length_type = version == 1 ? NNC_STORED_U16 : NNC_STORED_U32;
    size_t start = LENGTH_AT + nnc_stored_size(length_type);
    size_t end = start + (size_t)nnc_stored_value(length_type, file.data + LENGTH_AT, 0);
    if (end > file.size) return fail(error, "the npy header is truncated");

    Scanner scanner = scanner_of((Span){file.data + start, end - start});
    *array = (Array){0};
    return scan_header(&scanner, array, error) && array_attach(array, (Span){file.data + end, file.size - end}, error);
}

bool read_npy(const Source *source, Error *error) {
    Array array;
    return npy_parse(source->bytes, &array, error) && source_take_array(source, &array, error);
}

void npy_write_header(FILE *stream, const Field *field, int rows) {
    char header[SHAPE_TEXT + 2 * ALIGNMENT];
    int size = snprintf(header, sizeof header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%d,",
                        field->dtype == DTYPE_U8 ? '|' : '<', TYPE_CODES[stored_type_of(field->dtype)], rows);
    for (int axis = 0; axis < field->shape.rank; axis++)
        size += snprintf(header + size, sizeof header - size, " %d,", field->shape.dims[axis]);
    size += snprintf(header + size, sizeof header - size, ")}");

    int start = LENGTH_AT + (int)sizeof(uint16_t), length = (int)round_up(start + size + 1, ALIGNMENT) - start;
    fprintf(stream, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, length & 0xff, length >> 8, length - 1, header);
}
