#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

void require(bool holds, const char *promise) {
    if (holds) return;
    fprintf(stderr, "broken promise: %s\n", promise);
    abort();
}

static void check_field(const Dataset *dataset, int f) {
    const Field *field = &dataset->request.fields[f];
    int rows = dataset_rows(dataset), *order = malloc(rows * sizeof *order);
    size_t count = rows * shape_elements(&field->shape), bytes = count * dtype_size(field->dtype);
    void *gathered = malloc(bytes), *sliced = malloc(bytes);
    for (int row = 0; row < rows; row++) order[row] = row;
    dataset_gather(dataset, f, order, rows, gathered);
    dataset_slice(dataset, f, (RowRange){0, rows}, sliced);
    require(memcmp(gathered, sliced, bytes) == 0, "gathering and slicing agree");
    for (size_t i = 0; field->class_count && i < count; i++)
        require(((const uint32_t *)sliced)[i] < (uint32_t)field->class_count, "an index is in range");
    free(order);
    free(gathered);
    free(sliced);
}

void fuzz_reader(Reader *read, const DataRequest *request, const uint8_t *data, size_t size) {
    Dataset *dataset = dataset_new(request);
    Source source = {.dataset = dataset, .path = "input", .bytes = {(const char *)data, size}};
    for (int f = 0; f < request->field_count; f++) {
        PUSH(&dataset->arena, source.fields, f);
        dataset->fields[f].path = source.path;
    }
    Error error = {0};
    if (read(&source, &error) && dataset_count_rows(dataset, &error)) {
        require(dataset_rows(dataset) > 0, "a data set has rows");
        for (int f = 0; f < request->field_count; f++) check_field(dataset, f);
        for (int k = 0; k < request->keep_count; k++)
            for (int row = 0; row < dataset_rows(dataset); row++)
                require(strlen(dataset_kept(dataset, k, row)) <= size, "a kept cell comes from the file");
    } else {
        require(*error.message, "a refusal has a cause");
    }
    dataset_close(dataset);
}

void fuzz_array_reader(Reader *read, const uint8_t *data, size_t size) {
    static const Field FIELDS[] = {
        {.name = "x", .dtype = DTYPE_F32, .shape = {2, {2, 3}}},
        {.name = "x", .dtype = DTYPE_U8, .shape = {1, {6}}},
        {.name = "x", .dtype = DTYPE_I32},
        {.name = "x", .dtype = DTYPE_I32, .class_count = 5},
    };
    for (size_t i = 0; i < sizeof FIELDS / sizeof *FIELDS; i++)
        fuzz_reader(read, &(DataRequest){.fields = &FIELDS[i], .field_count = 1}, data, size);
}
