#include "tests/fuzz/fuzz.h"

static bool read_as_claimed(const Source *source, Error *error) {
    return is_fann_data(source) ? read_fann_data(source, error) : fail(error, "it is a table");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const Field FIELDS[] = {
        {.name = "x", .dtype = DTYPE_F32, .shape = {1, {2}}},
        {.name = "y", .dtype = DTYPE_I32, .is_target = true, .class_count = 3},
    };
    fuzz_reader(read_fann_data, &(DataRequest){.fields = FIELDS, .field_count = 2}, data, size);
    fuzz_reader(read_fann_data, &(DataRequest){.fields = FIELDS, .field_count = 1}, data, size);
    fuzz_reader(read_fann_data, &(DataRequest){.fields = FIELDS + 1, .field_count = 1}, data, size);
    fuzz_reader(read_as_claimed, &(DataRequest){.fields = FIELDS, .field_count = 1, .options.headerless = true}, data,
                size);
    return 0;
}
