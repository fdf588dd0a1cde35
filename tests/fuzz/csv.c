#include "tests/fuzz/fuzz.h"

static const char *const CLASSES[] = {"cat", "dog", "Stra\xc3\x9f\x65"};
static const char *const COLUMNS[] = {"a", "b"}, *const SWAPPED[] = {"b", "a"}, *const THIRD[] = {"3"};
static const char *const KEEP[] = {"id"};

static const Field PLAIN[] = {
    {.name = "x", .dtype = DTYPE_F32, .shape = {1, {2}}},
    {.name = "y", .dtype = DTYPE_I32, .is_target = true, .class_count = 3, .class_names = CLASSES},
};
static const Field WINDOWED[] = {
    {.name = "x", .dtype = DTYPE_F32, .shape = {2, {3, 2}}},
    {.name = "id", .dtype = DTYPE_U8, .is_target = true},
};
static const Field TRAINED[] = {
    {.name = "x", .dtype = DTYPE_F32, .shape = {1, {2}}, .trained_columns = {SWAPPED, 2}},
    {.name = "y", .dtype = DTYPE_F32, .is_target = true},
};
static const FieldColumns LISTED = {"x", {COLUMNS, 2}}, NUMBERED = {"y", {THIRD, 1}};
static const MissingRule FILL = {.action = MISSING_NUMBER}, REPEAT = {.action = MISSING_PREVIOUS},
                         DROP = {.action = MISSING_DROP},
                         EACH_ITS_OWN[] = {{"a", MISSING_PREVIOUS}, {"2", MISSING_DROP}};

#define FIELDS(array) .fields = (array), .field_count = 2
#define COLUMNS_OF(listed) .columns = &(listed), .column_count = 1

static const DataRequest REQUESTS[] = {
    {FIELDS(PLAIN)},
    {FIELDS(TRAINED), .options = {.missing = &FILL, .missing_count = 1}, .keep = KEEP, .keep_count = 1},
    {FIELDS(TRAINED), .options = {COLUMNS_OF(LISTED), .missing = &REPEAT, .missing_count = 1}},
    {FIELDS(PLAIN), .options = {COLUMNS_OF(NUMBERED), .missing = EACH_ITS_OWN, .missing_count = 2, .headerless = true}},
    {FIELDS(WINDOWED),
     .options = {COLUMNS_OF(LISTED), .missing = &DROP, .missing_count = 1, .window = 3, .stride = 2, .horizon = 1},
     .keep = KEEP, .keep_count = 1},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (size_t i = 0; i < sizeof REQUESTS / sizeof *REQUESTS; i++) fuzz_reader(read_csv, &REQUESTS[i], data, size);
    return 0;
}
