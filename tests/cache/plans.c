/* Cached plans: their keys, their files, and damage to those. */
#include "codegen/jit/plans.h"

#include "codegen/plan/stored.h"
#include "tests/cache/starts.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

CACHE_SUITE(plans);

#define NNC "'" NNC_BINARY_DIR "/nnc'"

static const char SEVEN[] = "function value() return 7 end";

static bool llvm_is_loaded(void) { return dlopen(NNC_BINARY_DIR "/nnc-llvm.so", RTLD_LAZY | RTLD_NOLOAD) != NULL; }

static void start_in_children(int count, float expected) {
    for (int k = 0; k < count; k++)
        if (fork() == 0) _exit(start().value != expected);
    for (int k = 0, status; k < count; k++) cr_assert(wait(&status) > 0 && status == 0);
}

Test(plans, a_warm_start_never_loads_llvm) {
    put_model(SEVEN);
    start_in_children(1, 7);
    EXPECT_START(start(), RECALLED, 7);
    cr_expect_not(llvm_is_loaded());
    put_model("function value() return 8 end");
    EXPECT_START(start(), COMPILED, 8);
    cr_expect(llvm_is_loaded());
}

Test(plans, writers_that_race_leave_whole_entries_and_nothing_else) {
    put_model(SEVEN);
    start_in_children(6, 7);
    cr_expect_eq(cache_file_count(), 3, "a trial, a trace and a plan");
    EXPECT_START(start(), RECALLED, 7);
}

Test(plans, without_the_cache_nothing_is_read_or_written) {
    put_model(SEVEN);
    EXPECT_START(start_with((InstanceOptions){0}, NULL), COMPILED, 7);
    cr_expect_eq(cache_file_count(), 0);
    start();
    EXPECT_START(start_with((InstanceOptions){0}, NULL), COMPILED, 7);
    EXPECT_START(start_with((InstanceOptions){.use_cache = true, .needs_schedules = true}, NULL), COMPILED, 7);
}

Test(plans, a_cache_that_cannot_be_written_is_no_error) {
    put_model(SEVEN);
    put_text("deep", "a file");
    for (int k = 0; k < 2; k++) EXPECT_START(start(), COMPILED, 7);
}

Test(plans, each_entry_is_made_again_when_it_is_damaged_missing_or_another) {
    put_model(SEVEN);
    start();
    glob_t found = cache_files();
    for (size_t f = 0; f < found.gl_pathc; f++) {
        const char *path = found.gl_pathv[f];
        Span whole = contents_of(path), flipped = contents_of(path);
        ((char *)flipped.data)[whole.size / 2] ^= 4;
        Span other = contents_of(found.gl_pathv[(f + 1) % found.gl_pathc]);
        const Span damaged[] = {flipped, {whole.data, whole.size - 1}, {whole.data, 0}, other};
        for (int k = 0; k <= COUNT(damaged); k++) {
            if (k < COUNT(damaged)) put_bytes(path, damaged[k]);
            else unlink(path);
            cr_expect_eq(start().value, 7);
            Span again = contents_of(path);
            cr_expect(again.size == whole.size && memcmp(again.data, flipped.data, whole.size) != 0);
            EXPECT_START(start(), RECALLED, 7);
        }
    }
    globfree(&found);
}

/* This test is one build of the compiler, and nnc another. */
Test(plans, another_build_shares_no_entry) {
    cache_write(1, (Bytes){"one", 3});
    glob_t own = cache_files();
    cr_assert(own.gl_pathc == 1 && !strstr(own.gl_pathv[0], "0000000000000001"));
    globfree(&own);
    put_model(SEVEN);
    put_text("open.lua", "require('nnc').load('model.lua'):open { threads = 1 }");
    cr_assert_eq(system(NNC " run open.lua"), 0);
    EXPECT_START(start(), COMPILED, 7);
}

Test(plans, the_threads_the_back_end_and_the_instruction_set_have_their_own) {
    put_model(SEVEN);
    EXPECT_START(start(), COMPILED, 7);
    EXPECT_START(start_with((InstanceOptions){.threads = 2, .use_cache = true}, NULL), COMPILED, 7);
    InstanceOptions opencl = {.device.backend = BACKEND_OPENCL, .use_cache = true};
    EXPECT_START(start_with(opencl, NULL), COMPILED, 7);
    EXPECT_START(start_with(opencl, NULL), RECALLED, 7);
    Target least;
    if (!target_find(NULL, "sse2", &least, &(Error){{0}}) || least.kind == target_host().kind) return;
    setenv("NNC_CPU", least.name, true);
    EXPECT_START(start(), COMPILED, 7);
}

static Digest key_of(PlanSource source) {
    Digest key;
    Error error;
    cr_assert(plans_key(&source, &key, &error), "%s", error.message);
    return key;
}

Test(plans, the_key_follows_each_part_of_its_source) {
    Target target = target_host(), narrower = target, featured = target, moved = target;
    narrower.registers--;
    featured.features = "+other";
    moved.features = strdup(target.features);
    const PlanSource sources[] = {{1, "a", &target, 1}, {2, "a", &target, 1},   {1, "b", &target, 1},
                                  {1, "a", &target, 2}, {1, "a", &narrower, 1}, {1, "a", &featured, 1}};
    for (int k = 1; k < COUNT(sources); k++) cr_expect_neq(key_of(sources[k]), key_of(sources[0]), "source %d", k);
    cr_expect_eq(key_of((PlanSource){1, "a", &moved, 1}), key_of(sources[0]));
    free((void *)moved.features);
}

Test(plans, a_stored_plan_comes_back_whole_and_a_cut_one_is_refused) {
    const char *aliases[] = {"head.weight", NULL};
    nnc_plan_tensor tensor = {.name = "token.weight", .aliases = aliases, .rank = 1, .shape = {3}};
    Variable variable = {.name = tensor.name, .aliases = {aliases, 1, 1}, .classes = 5};
    StoredPlan stored = {.program = {.name = "model", .tensor_count = 1, .tensors = &tensor},
                         .plan = {.places = &(nnc_plan_place){.bytes = 12},
                                  .constant_count = 1,
                                  .constants = &(nnc_plan_constant){.bytes = 3, .data = "abc"},
                                  .stage_count = 1,
                                  .stages = &(nnc_plan_stage){.kernel = "stage"},
                                  .source = "source"},
                         .variables = &variable,
                         .variable_count = 1};
    Arena arena = {0};
    size_t bytes;
    const char *data = stored_encode(&arena, &stored, &bytes);
    for (size_t cut = 0; cut < bytes; cut++) cr_assert_null(stored_decode(arena_copy(&arena, data, cut), cut));

    const StoredPlan *back = stored_decode(arena_copy(&arena, data, bytes), bytes);
    cr_assert(back);
    cr_expect_str_eq(back->program.tensors->aliases[0], "head.weight");
    cr_expect(!back->program.tensors->aliases[1] && !back->program.tensors->initial && !back->code);
    cr_expect_str_eq(back->variables->aliases.items[0], "head.weight");
    cr_expect(back->variables->classes == 5 && back->plan.places->bytes == 12);
    cr_expect_arr_eq(back->plan.constants->data, "abc", 3);
    cr_expect_str_eq(back->plan.stages->kernel, "stage");
    cr_expect_str_eq(back->plan.source, "source");
    arena_free(&arena);
}

static void add_old_file(const char *path, off_t bytes, time_t used) {
    put_text(path, "");
    cr_assert_eq(truncate(path, bytes), 0);
    cr_assert_eq(utimensat(AT_FDCWD, path, (struct timespec[]){{used, 0}, {used, 0}}, 0), 0);
}

static bool exists(const char *path) { return access(path, F_OK) == 0; }

Test(plans, the_oldest_entries_make_way_and_other_files_stay) {
    cache_write(1, (Bytes){"one", 3});
    add_old_file("deep/cache/nnc-code-a", CACHE_LIMIT_BYTES / 2, 1000);
    add_old_file("deep/cache/nnc-code-b", CACHE_LIMIT_BYTES / 2, 2000);
    add_old_file("deep/cache/notes.txt", CACHE_LIMIT_BYTES / 2, 500);
    cache_write(2, (Bytes){"two", 3});
    Arena arena = {0};
    Bytes content;
    cr_expect(cache_read(&arena, 1, &content) && cache_read(&arena, 2, &content));
    cr_expect(!exists("deep/cache/nnc-code-a") && exists("deep/cache/nnc-code-b") && exists("deep/cache/notes.txt"));

    add_old_file("deep/cache/nnc-code-c.opencl", CACHE_LIMIT_BYTES / 2, 3000);
    cache_trim();
    cr_expect(!exists("deep/cache/nnc-code-b") && exists("deep/cache/nnc-code-c.opencl"));
    arena_free(&arena);
}

Test(plans, small_entries_are_limited_in_number) {
    Arena arena = {0};
    cache_write(1, (Bytes){"one", 3});
    for (int k = 0; k < CACHE_LIMIT_ENTRIES; k++)
        add_old_file(arena_format(&arena, "deep/cache/nnc-code-%d", k), 0, 1000 + k);
    cache_write(2, (Bytes){"two", 3});
    cr_expect_eq(cache_file_count(), CACHE_LIMIT_ENTRIES);
    cr_expect(!exists("deep/cache/nnc-code-1") && exists("deep/cache/nnc-code-2"));
    arena_free(&arena);
}
