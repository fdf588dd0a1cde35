/* Loads the input into a model that has a tensor of each role, and no kernels. */
#include "runtime/checkpoint/checkpoint.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { TENSORS = 7, PLACE_BYTES = 2 * NNC_ALIGNMENT, CHECKPOINT_BYTES = 4096 };

static const nnc_plan_tensor TENSOR_LIST[TENSORS] = {
    {"weight", (const char *const[]){"tied", NULL}, NNC_PARAMETER, NNC_F32, 2, {3, 2}},
    {"mean", NULL, NNC_BUFFER, NNC_F32, 1, {2}},
    {"hidden", NULL, NNC_STATE, NNC_F32, 1, {2}},
    {"moment", NULL, NNC_OPTIMIZER, NNC_F32, 1, {2}},
    {"lr", NULL, NNC_SETTING, NNC_F32},
    {"run.seed", NULL, NNC_COUNTER, NNC_I32, 1, {2}},
    {"steps", NULL, NNC_COUNTER, NNC_I32},
};

static void load(nnc_model *model, const void *data, size_t size) {
    char before[CHECKPOINT_BYTES], after[CHECKPOINT_BYTES];
    size_t bytes;
    require(nnc_save_memory(model, before, sizeof before, &bytes) == NNC_OK, "the model can be saved");
    nnc_status status = nnc_load_memory(model, data, size);
    require(status == NNC_OK || status == NNC_INVALID, "a bad file is invalid");
    require(nnc_save_memory(model, after, sizeof after, &bytes) == NNC_OK, "the model can be saved again");
    require(status == NNC_OK || memcmp(before, after, bytes) == 0, "a failed load changes nothing");
}

/* Without a right checksum, a changed checkpoint would get no further than its header. */
static void load_with_checksum(nnc_model *model, const uint8_t *data, size_t size) {
    if (size < sizeof(uint64_t)) return;
    uint64_t hash = nnc_hash(NNC_HASH_START, data, size - sizeof hash);
    char *sealed = memcpy(malloc(size), data, size);
    memcpy(sealed + size - sizeof hash, &hash, sizeof hash);
    load(model, sealed, size);
    free(sealed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    nnc_plan_place places[TENSORS];
    for (int i = 0; i < TENSORS; i++)
        places[i] = (nnc_plan_place){.offset = (uint64_t)i * PLACE_BYTES, .bytes = PLACE_BYTES, .strides = {1, 4}};
    const nnc_plan plan = {.arena_bytes = (TENSORS + 1) * PLACE_BYTES,
                           .accepted = TENSORS * PLACE_BYTES,
                           .places = places,
                           .entry_count = 1,
                           .entries = &(nnc_plan_entry){.name = "init"}};
    const nnc_program program = {NNC_PLAN_VERSION, "fuzz", TENSORS, 1, TENSOR_LIST, (const nnc_plan *[]){&plan}};
    nnc_model *model;
    require(nnc_open(&program, NULL, &model) == NNC_OK, "the model opens");
    load(model, data, size);
    load_with_checksum(model, data, size);
    nnc_close(model);
    return 0;
}
