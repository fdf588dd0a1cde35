#include "frontend/data/array.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Loops over blocks of a fixed size become vector code at -O2. */
enum { BLOCK = 16 };

nnc_stored_type stored_type_of(DType dtype) {
    return dtype == DTYPE_F32 ? NNC_STORED_F32 : dtype == DTYPE_I32 ? NNC_STORED_I32 : NNC_STORED_U8;
}

Array array_of_field(const Field *field, const char *data, int64_t rows, int64_t row_elements) {
    return (Array){.type = stored_type_of(field->dtype), .rank = 2, .dims = {rows, row_elements}, .data = data};
}

int64_t array_row_elements(const Array *array) {
    int64_t elements = 1;
    for (int axis = 1; axis < array->rank; axis++) elements *= array->dims[axis];
    return elements;
}

bool array_attach(Array *array, Span data, Error *error) {
    int64_t bytes = (int64_t)nnc_stored_size(array->type);
    for (int axis = 0; axis < array->rank; axis++)
        if (__builtin_mul_overflow(bytes, array->dims[axis], &bytes))
            return fail(error, "the header promises more data than any file holds");
    if ((uint64_t)bytes != data.size)
        return fail(error, "the header promises %" PRId64 " bytes of data, but the file holds %zu%s", bytes, data.size,
                    (uint64_t)bytes > data.size ? ": it is truncated" : "");
    array->data = data.data;
    return true;
}

static double stored_value(const Array *array, int64_t index) {
    if (!array->big_endian) return nnc_stored_value(array->type, array->data, index);
    size_t size = nnc_stored_size(array->type);
    char swapped[sizeof(double)];
    for (size_t i = 0; i < size; i++) swapped[i] = array->data[(index + 1) * size - 1 - i];
    return nnc_stored_value(array->type, swapped, 0);
}

/* Where Fortran's order, in which the first axis varies fastest, keeps an element of a row. */
static int64_t fortran_index(const Array *array, int64_t row, int64_t element) {
    int64_t index = 0;
    for (int axis = array->rank - 1; axis > 0; axis--) {
        index = index * array->dims[axis] + element % array->dims[axis];
        element /= array->dims[axis];
    }
    return index * array->dims[0] + row;
}

static void widen_bytes(const uint8_t *restrict from, int64_t count, float *restrict to) {
    for (; count >= BLOCK; count -= BLOCK, from += BLOCK, to += BLOCK)
        for (int i = 0; i < BLOCK; i++) to[i] = from[i];
    for (int i = 0; i < count; i++) to[i] = from[i];
}

static float narrowed(const char *from, int index) {
    double value;
    memcpy(&value, from + index * sizeof value, sizeof value);
    return (float)value;
}

static void narrow_doubles(const char *restrict from, int64_t count, float *restrict to) {
    for (; count >= BLOCK; count -= BLOCK, from += BLOCK * sizeof(double), to += BLOCK)
        for (int i = 0; i < BLOCK; i++) to[i] = narrowed(from, i);
    for (int i = 0; i < count; i++) to[i] = narrowed(from, i);
}

void array_read(const Array *array, int64_t first, int64_t count, DType dtype, void *out) {
    int64_t width = array_row_elements(array), elements = count * width;
    size_t size = nnc_stored_size(array->type);
    const char *from = array->data + first * width * size;
    bool plain = !array->fortran_order && (!array->big_endian || size == 1);

    if (plain && array->type == stored_type_of(dtype)) memcpy(out, from, elements * size);
    else if (plain && array->type == NNC_STORED_U8 && dtype == DTYPE_F32)
        widen_bytes((const uint8_t *)from, elements, out);
    else if (plain && array->type == NNC_STORED_F64 && dtype == DTYPE_F32) narrow_doubles(from, elements, out);
    else
        for (int64_t i = 0; i < elements; i++) {
            int64_t index =
                array->fortran_order ? fortran_index(array, first + i / width, i % width) : first * width + i;
            store_value(dtype, out, i, stored_value(array, index));
        }
}

bool field_accepts(const Field *field, double value, Error *error) {
    if (field->dtype == DTYPE_F32) return isfinite((float)value) || fail(error, "%g is too large for f32", value);
    if (value != floor(value)) return fail(error, "expected a whole number, found %.9g", value);
    if (field->has_ignore_index && value == field->ignore_index) return true;
    int low = field->dtype == DTYPE_I32 && !field->class_count ? INT32_MIN : 0;
    int high = field->class_count ? field->class_count - 1 : field->dtype == DTYPE_U8 ? UINT8_MAX : INT32_MAX;
    return (value >= low && value <= high) || fail(error, "%.15g is out of range %d..%d", value, low, high);
}

static bool integer_fits_f32(double value, Error *error) {
    /* From 2^53 on, the conversion to double may itself have rounded. */
    return (fabs(value) < 0x1p53 && (float)value == value) ||
           fail(error, "the integer %.0f does not fit f32 exactly; save the data as floats", value);
}

/* Whether the types alone allow every value. A float that is not finite is left to the guard. */
static bool always_fits(nnc_stored_type type, const Field *field) {
    bool is_float =
        type == NNC_STORED_F32 || type == NNC_STORED_F64 || type == NNC_STORED_F16 || type == NNC_STORED_BF16;
    if (field->dtype == DTYPE_F32) return is_float || nnc_stored_size(type) <= sizeof(int16_t);
    if (field->class_count) return type == NNC_STORED_U8 && field->class_count > UINT8_MAX;
    return type == NNC_STORED_U8 || type == stored_type_of(field->dtype);
}

static bool check_values(const Array *array, const Field *field, Error *error) {
    if (always_fits(array->type, field)) return true;
    int64_t rows = array->dims[0], width = array_row_elements(array);
    for (int64_t i = 0; i < rows * width; i++) {
        double value = stored_value(array, i);
        if (field->dtype == DTYPE_F32 ? integer_fits_f32(value, error) : field_accepts(field, value, error)) continue;
        int64_t row = array->fortran_order ? i % rows : i / width;
        return fail(error, "row %" PRId64 " of field '%s': %s", row + 1, field->name, error->message);
    }
    return true;
}

/* Axes of size 1 and flattening change no order, but [28, 28, 3] read as [3, 28, 28] would. */
static bool same_layout(const Shape *a, const Shape *b) {
    Shape x = shape_squeeze(a), y = shape_squeeze(b);
    return shape_elements(a) == shape_elements(b) && (x.rank <= 1 || y.rank <= 1 || shape_equal(&x, &y));
}

bool array_check(const Array *array, const Field *field, Error *error) {
    if (array->rank == 0) return fail(error, "expected rows of field '%s', found a single number", field->name);
    for (int axis = 0; axis < array->rank; axis++)
        if (array->dims[axis] == 0) return fail(error, "the array for field '%s' is empty", field->name);
    if (array_row_elements(array) > MAX_ELEMENTS)
        return fail(error, "a row has more than the limit of %d elements", MAX_ELEMENTS);

    Shape row = {.rank = array->rank - 1};
    for (int axis = 0; axis < row.rank; axis++) row.dims[axis] = (int)array->dims[axis + 1];
    char expected[SHAPE_TEXT], found[SHAPE_TEXT];
    if (!same_layout(&row, &field->shape))
        return fail(error, "field '%s' expects rows of shape %s, found %" PRId64 " rows of shape %s", field->name,
                    shape_text(&field->shape, expected), array->dims[0], shape_text(&row, found));
    return check_values(array, field, error);
}
