#include "safetensors.h"

#if NNC_WITH_CHECKPOINTS

#include "../os/file.h"
#include "../os/support.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are stored as they lie in memory");

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100000000 };
static const char METADATA[] = "__metadata__";

static const struct {
    char name[16];
    size_t size;
} TYPES[] = {
    [NNC_STORED_F32] = {"F32", 4},   [NNC_STORED_I32] = {"I32", 4},
    [NNC_STORED_U8] = {"U8", 1},     [NNC_STORED_F64] = {"F64", 8},
    [NNC_STORED_F16] = {"F16", 2},   [NNC_STORED_BF16] = {"BF16", 2},
    [NNC_STORED_I8] = {"I8", 1},     [NNC_STORED_I16] = {"I16", 2},
    [NNC_STORED_U16] = {"U16", 2},   [NNC_STORED_U32] = {"U32", 4},
    [NNC_STORED_I64] = {"I64", 8},   [NNC_STORED_U64] = {"U64", 8},
    [NNC_STORED_BOOL] = {"BOOL", 1}, [NNC_STORED_OTHER] = {"another type", 0},
};

const char *nnc_stored_name(nnc_stored_type type) { return TYPES[type].name; }
size_t nnc_stored_size(nnc_stored_type type) { return TYPES[type].size; }

static double half_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent ? (1024 + fraction) * (double)(1U << exponent) * 0x1p-25 : fraction * 0x1p-24;
    if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
    return bits >> 15 ? -magnitude : magnitude;
}

double nnc_stored_value(nnc_stored_type type, const void *data, size_t index) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {0};
    const unsigned char *bytes = (const unsigned char *)data + index * TYPES[type].size;
    if (TYPES[type].size == 8) memcpy(&value, bytes, 8);
    else if (TYPES[type].size == 4) memcpy(&value, bytes, 4);
    else if (TYPES[type].size == 2) memcpy(&value, bytes, 2);
    else if (TYPES[type].size == 1) value.bits = bytes[0];
    switch (type) {
    case NNC_STORED_BF16: value.bits <<= 16; return value.f32;
    case NNC_STORED_F32: return value.f32;
    case NNC_STORED_F64: return value.f64;
    case NNC_STORED_F16: return half_value((uint16_t)value.bits);
    case NNC_STORED_I8: return (int8_t)value.bits;
    case NNC_STORED_I16: return (int16_t)value.bits;
    case NNC_STORED_I32: return (int32_t)value.bits;
    case NNC_STORED_I64: return (double)(int64_t)value.bits;
    case NNC_STORED_BOOL: return value.bits != 0;
    default: return (double)value.bits;
    }
}

/* False if it overflows. */
static bool count_bytes(const nnc_stored *tensor, size_t *bytes) {
    *bytes = TYPES[tensor->type].size;
    for (int d = 0; d < tensor->rank; d++)
        if (__builtin_mul_overflow(*bytes, tensor->shape[d], bytes)) return false;
    return true;
}

static bool parse_shape(nnc_stored *tensor, const json_t *shape, char *error) {
    if (!json_is_array(shape)) return nnc_refuse(error, "the shape of '%s' is not a list", tensor->name);
    for (size_t d = 0; d < json_array_size(shape); d++) {
        const json_t *size = json_array_get(shape, d);
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return nnc_refuse(error, "the shape of '%s' holds something other than a size", tensor->name);
        if (d < NNC_MAX_RANK) tensor->shape[tensor->rank++] = json_integer_value(size);
        else tensor->type = NNC_STORED_OTHER;
    }
    return true;
}

static bool parse_tensor(nnc_stored *tensor, json_t *description, const char *data, size_t size, char *error) {
    const char *type;
    json_t *shape;
    json_int_t begin, end;
    json_error_t cause;
    if (json_unpack_ex(description, &cause, 0, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                       &begin, &end) != 0)
        return nnc_refuse(error, "the header's entry for '%s' is damaged: %s", tensor->name, cause.text);
    while (tensor->type < NNC_STORED_OTHER && strcmp(TYPES[tensor->type].name, type) != 0) tensor->type++;
    if (!parse_shape(tensor, shape, error)) return false;
    if (begin < 0 || end < begin)
        return nnc_refuse(error, "'%s' has the impossible offsets %lld to %lld", tensor->name, begin, end);
    if ((uint64_t)end > size)
        return nnc_refuse(error, "the file is truncated: '%s' ends at byte %lld of the data, and there are %zu",
                          tensor->name, end, size);
    tensor->data = data + begin;
    tensor->bytes = (size_t)(end - begin);
    size_t expected;
    if (tensor->type == NNC_STORED_OTHER || (count_bytes(tensor, &expected) && expected == tensor->bytes)) return true;
    return nnc_refuse(error, "the %zu bytes of '%s' do not match its type and shape", tensor->bytes, tensor->name);
}

static int by_position(const void *a, const void *b) {
    const nnc_stored *x = a, *y = b;
    if (x->data != y->data) return (const char *)x->data < (const char *)y->data ? -1 : 1;
    return (x->bytes > y->bytes) - (x->bytes < y->bytes);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const nnc_stored *)a)->name, ((const nnc_stored *)b)->name);
}

static bool check_coverage(nnc_safetensors *file, const char *data, size_t size, char *error) {
    qsort(file->tensors, file->count, sizeof *file->tensors, by_position);
    const char *next = data;
    for (const nnc_stored *tensor = file->tensors; tensor < file->tensors + file->count; next += tensor++->bytes)
        if (tensor->data != next)
            return nnc_refuse(error, "the data of '%s' %s", tensor->name,
                              (const char *)tensor->data < next ? "overlaps another tensor's" : "follows a gap");
    return next == data + size || nnc_refuse(error, "%zu bytes follow the last tensor", (size_t)(data + size - next));
}

static bool check_metadata(json_t *metadata, char *error) {
    if (!json_is_object(metadata) && !json_is_null(metadata)) return nnc_refuse(error, "the metadata is not an object");
    for (void *at = json_object_iter(metadata); at; at = json_object_iter_next(metadata, at))
        if (!json_is_string(json_object_iter_value(at)))
            return nnc_refuse(error, "the metadata '%s' is not text", json_object_iter_key(at));
    return true;
}

static bool parse_tensors(nnc_safetensors *file, const char *data, size_t size, char *error) {
    file->tensors = calloc(json_object_size(file->header) + 1, sizeof *file->tensors);
    if (!file->tensors) return nnc_refuse(error, "out of memory");
    for (void *at = json_object_iter(file->header); at; at = json_object_iter_next(file->header, at)) {
        if (strcmp(json_object_iter_key(at), METADATA) == 0) {
            if (!check_metadata(json_object_iter_value(at), error)) return false;
            continue;
        }
        nnc_stored *tensor = &file->tensors[file->count++];
        tensor->name = json_object_iter_key(at);
        if (!parse_tensor(tensor, json_object_iter_value(at), data, size, error)) return false;
    }
    if (!check_coverage(file, data, size, error)) return false;
    qsort(file->tensors, file->count, sizeof *file->tensors, by_name);
    return true;
}

static bool starts_with(const char *data, size_t size, const char *start) {
    return size >= strlen(start) && memcmp(data, start, strlen(start)) == 0;
}

static bool not_safetensors(const char *data, size_t size, char *error) {
    const char *cause = size <= LENGTH_BYTES ? "it is too short" : "no JSON header follows its first 8 bytes";
    if (size == 0) cause = "it is empty";
    if (starts_with(data, size, "PK\3\4")) cause = "it is a zip archive, as torch.save writes";
    if (starts_with(data, size, "\x1f\x8b")) cause = "it is gzipped";
    if (starts_with(data, size, "version https://git-lfs")) cause = "it is a Git LFS pointer to one";
    return nnc_refuse(error, "not a safetensors file: %s", cause);
}

/* Names and texts are C strings here, so an escaped NUL becomes U+FFFD. Of a repeated key the last holds, as in the
   reference reader; a tensor that is lost so leaves a gap in the data. */
static json_t *parse_header(const char *data, size_t size, char *error) {
    static const char NUL[] = "\\u0000", REPLACEMENT[] = "\\ufffd";
    char *text = malloc(size + 1);
    if (!text) return nnc_refuse(error, "out of memory"), NULL;
    memcpy(text, data, size);
    for (size_t at = 0; at < size; at += text[at] == '\\' ? 2 : 1)
        if (text[at] == '\\' && starts_with(text + at, size - at, NUL)) memcpy(text + at, REPLACEMENT, sizeof NUL - 1);
    json_error_t cause;
    json_t *header = json_loadb(text, size, 0, &cause);
    if (!header) nnc_refuse(error, "the header is damaged at byte %d: %s", cause.position, cause.text);
    free(text);
    return header;
}

bool nnc_safetensors_announced(const void *data, size_t size) {
    const char *text = data;
    size_t at = LENGTH_BYTES;
    while (at < size && (text[at] == ' ' || text[at] == '\t' || text[at] == '\n' || text[at] == '\r')) at++;
    return at < size && text[at] == '{';
}

bool nnc_safetensors_parse(nnc_safetensors *file, const void *bytes, size_t size, char *error) {
    *file = (nnc_safetensors){0};
    const char *data = bytes;
    if (!nnc_safetensors_announced(data, size)) return not_safetensors(data, size, error);
    unsigned long long length;
    memcpy(&length, data, LENGTH_BYTES);
    data += LENGTH_BYTES, size -= LENGTH_BYTES;
    if (length > MAX_HEADER_BYTES)
        return nnc_refuse(error, "the header claims %llu bytes, and the limit is %d", length, MAX_HEADER_BYTES);
    if (length > size)
        return nnc_refuse(error, "the file is truncated: its header needs %llu bytes, and there are %zu", length, size);
    file->header = parse_header(data, length, error);
    if (!file->header) return false;
    if (parse_tensors(file, data + length, size - length, error)) return true;
    nnc_safetensors_free(file);
    return false;
}

const nnc_stored *nnc_safetensors_find(const nnc_safetensors *file, const char *name) {
    return bsearch(&(nnc_stored){.name = name}, file->tensors, file->count, sizeof *file->tensors, by_name);
}

const char *nnc_safetensors_metadata(const nnc_safetensors *file, const char *key) {
    return json_string_value(json_object_get(json_object_get(file->header, METADATA), key));
}

void nnc_safetensors_free(nnc_safetensors *file) {
    json_decref(file->header);
    free(file->tensors);
    *file = (nnc_safetensors){0};
}

static bool add_metadata(json_t *header, const char *const *metadata, char *error) {
    json_t *object = json_object();
    if (json_object_set_new(header, METADATA, object) != 0) return nnc_refuse(error, "out of memory");
    for (; *metadata; metadata += 2)
        if (metadata[1] && json_object_set_new(object, metadata[0], json_string(metadata[1])) != 0)
            return nnc_refuse(error, "the metadata '%s' is not UTF-8", metadata[0]);
    return true;
}

static bool add_tensor(json_t *header, nnc_stored *tensor, size_t *offset, char *error) {
    if (strcmp(tensor->name, METADATA) == 0 || json_object_get(header, tensor->name))
        return nnc_refuse(error, "the name '%s' is already in use in the file", tensor->name);
    if (!count_bytes(tensor, &tensor->bytes)) return nnc_refuse(error, "'%s' is too large", tensor->name);
    json_t *shape = json_array();
    for (int d = 0; d < tensor->rank; d++)
        if (json_array_append_new(shape, json_integer(tensor->shape[d])) != 0) json_decref(shape), shape = NULL;
    json_t *description =
        json_pack("{s:s, s:o, s:[II]}", "dtype", TYPES[tensor->type].name, "shape", shape, "data_offsets",
                  (json_int_t)*offset, (json_int_t)*offset + (json_int_t)tensor->bytes);
    *offset += tensor->bytes;
    if (!description) return nnc_refuse(error, "out of memory");
    return json_object_set_new(header, tensor->name, description) == 0 ||
           nnc_refuse(error, "the name '%s' is not UTF-8", tensor->name);
}

/* Spaces pad it, so that the data is aligned. */
static char *encode_header(const json_t *header, size_t *size, char *error) {
    size_t text = json_dumpb(header, NULL, 0, JSON_COMPACT);
    uint64_t length = nnc_round_up(text, LENGTH_BYTES);
    char *encoded = text && length <= MAX_HEADER_BYTES ? malloc(LENGTH_BYTES + length) : NULL;
    if (!encoded || json_dumpb(header, encoded + LENGTH_BYTES, text, JSON_COMPACT) != text) {
        nnc_refuse(error, "there is no room for a header of %zu bytes", text);
        free(encoded);
        return NULL;
    }
    memcpy(encoded, &length, LENGTH_BYTES);
    memset(encoded + LENGTH_BYTES + text, ' ', length - text);
    *size = LENGTH_BYTES + length;
    return encoded;
}

char *nnc_safetensors_header(nnc_stored *tensors, size_t count, const char *const *metadata, size_t *size,
                             char *error) {
    json_t *header = json_object();
    bool described = header ? !metadata || add_metadata(header, metadata, error) : nnc_refuse(error, "out of memory");
    for (size_t t = 0, offset = 0; t < count && described; t++)
        described = add_tensor(header, &tensors[t], &offset, error);
    char *encoded = described ? encode_header(header, size, error) : NULL;
    json_decref(header);
    return encoded;
}

bool nnc_safetensors_write(const char *path, nnc_stored *tensors, size_t count, char *error) {
    size_t size;
    char *header = nnc_safetensors_header(tensors, count, NULL, &size, error);
    if (!header) return nnc_refuse(error, "cannot write %s: %s", path, error);
    nnc_new_file file;
    bool created = nnc_file_create(&file, path, error);
    if (created) fwrite(header, 1, size, file.stream);
    free(header);
    for (size_t t = 0; t < count && created; t++)
        if (tensors[t].bytes) fwrite(tensors[t].data, 1, tensors[t].bytes, file.stream);
    return created && nnc_file_commit(&file, error);
}

#endif
