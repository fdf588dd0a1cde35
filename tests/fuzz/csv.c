#include "tests/fuzz/fuzz.h"

static const char *const CLASSES[] = {"cat", "dog", "Stra\xc3\x9f\x65"};
static const char *const COLUMNS[] = {"a", "b"};
static const char *const KEEP[] = {"id"};

static const Field PLAIN[] = {
    {.name = "x", .dtype = DTYPE_F32, .shape = {1, {2}}},
    {.name = "y", .dtype = DTYPE_I32, .is_target = true, .class_count = 3, .class_names = CLASSES},
};
static const Field WINDOWED[] = {
    {.name = "x", .dtype = DTYPE_F32, .shape = {2, {3, 2}}},
    {.name = "id", .dtype = DTYPE_U8, .is_target = true},
};
static const FieldColumns LISTED = {"x", COLUMNS, 2};

static const DataRequest REQUESTS[] = {
    {.fields = PLAIN, .field_count = 2},
    {.fields = PLAIN, .field_count = 2, .options = {.missing = MISSING_NUMBER}, .keep = KEEP, .keep_count = 1},
    {.fields = PLAIN,
     .field_count = 2,
     .options = {.columns = &LISTED, .column_count = 1, .missing = MISSING_PREVIOUS}},
    {.fields = WINDOWED,
     .field_count = 2,
     .options = {.columns = &LISTED, .column_count = 1, .missing = MISSING_DROP, .window = 3, .stride = 2},
     .keep = KEEP,
     .keep_count = 1},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (size_t i = 0; i < sizeof REQUESTS / sizeof *REQUESTS; i++) fuzz_reader(read_csv, &REQUESTS[i], data, size);
    return 0;
}
