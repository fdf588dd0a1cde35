/* MNIST's format: two zero bytes, a type, a rank, the sizes, and the values, all big-endian. */
#include "frontend/data/reader.h"

enum { MAGIC_BYTES = 4, SIZE_BYTES = 4 };

static nnc_stored_type type_of(uint8_t code) {
    switch (code) {
    case 0x08: return NNC_STORED_U8;
    case 0x09: return NNC_STORED_I8;
    case 0x0b: return NNC_STORED_I16;
    case 0x0c: return NNC_STORED_I32;
    case 0x0d: return NNC_STORED_F32;
    case 0x0e: return NNC_STORED_F64;
    default: return NNC_STORED_OTHER;
    }
}

bool read_idx(const Source *source, Error *error) {
    const uint8_t *bytes = (const uint8_t *)source->bytes.data;
    size_t size = source->bytes.size;
    if (size < MAGIC_BYTES) return fail(error, "the IDX header is truncated");
    if (bytes[0] || bytes[1]) return fail(error, "not an IDX file: it does not begin with two zero bytes");

    Array array = {.type = type_of(bytes[2]), .big_endian = true, .rank = bytes[3]};
    if (array.type == NNC_STORED_OTHER) return fail(error, "unknown IDX element type 0x%02x", bytes[2]);
    if (array.rank > MAX_USER_RANK)
        return fail(error, "%d axes are more than the limit of %d", array.rank, MAX_USER_RANK);
    size_t header = MAGIC_BYTES + SIZE_BYTES * array.rank;
    if (size < header) return fail(error, "the IDX header is truncated");
    for (int i = 0; i < SIZE_BYTES * array.rank; i++)
        array.dims[i / SIZE_BYTES] = array.dims[i / SIZE_BYTES] << 8 | bytes[MAGIC_BYTES + i];

    return array_attach(&array, (Span){source->bytes.data + header, size - header}, error) &&
           source_take_array(source, &array, error);
}
