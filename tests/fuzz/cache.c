/* The input takes the place of an entry's file and of a stored plan: as it is, and as damage to a good one. */
#include "codegen/jit/cache.h"
#include "codegen/jit/identity.h"
#include "codegen/plan/stored.h"
#include "tests/fuzz/fuzz.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER NNC_BINARY_DIR "/fuzz-cache"

enum { KEY = 7 };

static const char CONTENT[] = "Machine code, longer than a few blocks of the checksum, and of an odd length..";

static void replace_entry(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "the entry can be replaced");
}

/* Returns whether it changed anything. */
static bool damage(Bytes good, const uint8_t *data, size_t size) {
    bool is_damaged = false;
    for (size_t i = 0; i < size && i < good.size; i++) {
        good.data[i] ^= (char)data[i];
        is_damaged |= data[i] != 0;
    }
    return is_damaged;
}

static void fuzz_entry(Arena *arena, const uint8_t *data, size_t size) {
    Digest name = KEY;
    require(digest_compiler(&name), "the build has an identity");
    const char *path = arena_format(arena, FOLDER "/nnc-code-%016" PRIx64, name);
    Bytes file = {0}, found = {0};
    cache_write(KEY, (Bytes){arena_copy(arena, CONTENT, sizeof CONTENT), sizeof CONTENT});
    require(read_whole_file(arena, path, &file), "the entry is where this target looks for it");

    bool is_damaged = damage(file, data, size);
    replace_entry(path, file.data, file.size);
    require(cache_read(arena, KEY, &found) != is_damaged, "an entry is taken just when it is whole");
    require(is_damaged || memcmp(found.data, CONTENT, sizeof CONTENT) == 0, "a whole entry gives its content");

    replace_entry(path, data, size);
    if (cache_read(arena, KEY, &found))
        require(found.size < size && memcmp(found.data, data, found.size) == 0, "content comes from the file");
}

/* Something in each array and text. */
static Bytes good_plan(Arena *arena) {
    const char *aliases[] = {"alias", NULL};
    nnc_plan_tensor tensor = {.name = "tensor", .aliases = aliases};
    nnc_plan_entry entry = {.name = "entry", .output_count = 1, .outputs = &(nnc_plan_output){0}};
    StoredPlan stored = {.program = {.name = "program", .tensor_count = 1, .tensors = &tensor},
                         .plan = {.places = &(nnc_plan_place){0},
                                  .entry_count = 1,
                                  .entries = &entry,
                                  .constant_count = 1,
                                  .constants = &(nnc_plan_constant){.bytes = sizeof CONTENT, .data = CONTENT},
                                  .stage_count = 1,
                                  .stages = &(nnc_plan_stage){.kernel = "stage"},
                                  .job_count = 1,
                                  .jobs = &(nnc_plan_job){0},
                                  .call_count = 1,
                                  .calls = &(nnc_plan_call){0},
                                  .arg_count = 1,
                                  .args = &(uint64_t){0},
                                  .source = "source",
                                  .table_count = 1,
                                  .tables = &(uint64_t){0}},
                         .variables = &(Variable){.name = "variable", .aliases = {aliases, 1, 1}},
                         .variable_count = 1,
                         .code = (char *)CONTENT,
                         .code_bytes = sizeof CONTENT};
    Bytes good;
    good.data = stored_encode(arena, &stored, &good.size);
    return good;
}

/* Encoding a plan again reads all that it points to, here from a block whose ends the sanitizer knows. */
static bool decodes(Arena *arena, const void *data, size_t size) {
    char *exact = malloc(size ? size : 1);
    require(exact, "there is memory");
    StoredPlan *stored = stored_decode(memcpy(exact, data, size), size);
    size_t again = 0;
    if (stored) stored_encode(arena, stored, &again);
    require(again <= size, "a plan lies within its bytes");
    free(exact);
    return again > 0;
}

static void fuzz_plan(Arena *arena, const uint8_t *data, size_t size) {
    Bytes plan = good_plan(arena);
    bool is_damaged = damage(plan, data, size);
    require(decodes(arena, plan.data, plan.size) || is_damaged, "a whole plan is taken");
    decodes(arena, data, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    setenv("NNC_CACHE_DIR", FOLDER, true);
    Arena arena = {0};
    fuzz_entry(&arena, data, size);
    fuzz_plan(&arena, data, size);
    arena_free(&arena);
    return 0;
}
