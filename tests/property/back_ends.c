/* Compiled samples against the interpreter, through the real runtime. */
#include "codegen/c/opencl.h"
#include "codegen/jit/native.h"
#include "tests/property/compiled.h"

#include <criterion/criterion.h>
#include <string.h>

enum { SMALL = 1500, LARGE = 60000 }; /* elements: a large step is shared among threads */

static nnc_status run_from(Sample *sample, nnc_model *model, void *const *values) {
    for (int v = 0; v < sample->program.variables.count; v++)
        cr_assert_eq(nnc_write_tensor(model, v, values[v]), NNC_OK, "%s", nnc_error(model));
    nnc_status status = nnc_run(model, "step", sample->graph->rows);
    cr_assert(status == NNC_OK || status == NNC_REJECTED, "seed %u: %s", sample->seed, nnc_error(model));
    return status;
}

/* A first run on NaN leaves that in every temporary, where the second must not read it. */
static Outcome run_build(Sample *sample, const Build *build, nnc_options options) {
    nnc_model *model;
    cr_assert_eq(nnc_open(&build->program, &options, &model), NNC_OK, "seed %u: %s", sample->seed, nnc_error(model));
    void **poison = sample_values(sample);
    int variables = sample->program.variables.count;
    for (int v = 0; v < variables; v++) memset(poison[v], 0xff, variable_bytes(sample, v));
    run_from(sample, model, poison);

    Outcome outcome = read_outcome(sample, model, run_from(sample, model, sample_values(sample)) == NNC_OK);
    nnc_close(model);
    return outcome;
}

static bool expect_right(Sample *sample, const Build *build, Outcome found) {
    Outcome expected = expected_outcome(sample);
    expect_agreement(sample, build, &expected, &found);
    return outcome_is_telling(&expected);
}

static bool on_cpu(Sample *sample, const char *name) {
    Error error;
    Target target;
    if (!target_find(NULL, name, &target, &error) || !target_runs_here(&target)) cr_skip_test("no %s here", name);
    Build *build = build_sample(sample, &target);
    NativeCode *code = native_load(build, false, &error);
    cr_assert(code, "seed %u: %s", sample->seed, error.message);
    Outcome alone = run_build(sample, build, (nnc_options){.threads = 1});
    Outcome shared = run_build(sample, build, (nnc_options){.threads = 3});
    expect_agreement(sample, build, &alone, &shared); /* with no tolerance */
    native_unload(code);
    return expect_right(sample, build, alone);
}

static bool on_opencl(Sample *sample, nnc_plan_kind kind) {
    nnc_opencl_info info;
    Error error;
    cr_assert(nnc_opencl_describe(0, &info, error.message), "%s", error.message);
    int64_t group_size = sample->seed % 2 ? 32 : info.group_size,
            local_bytes = sample->seed % 2 ? 4096 : (int64_t)info.local_bytes;
    Target target = target_opencl(kind, group_size, local_bytes, (int)info.lanes);
    Build *build = build_sample(sample, &target);
    opencl_translate(&sample->arena, build);
    return expect_right(sample, build, run_build(sample, build, (nnc_options){.device = "opencl:0"}));
}

static bool on_reference(Sample *sample) {
    const Build *build = build_sample(sample, NULL);
    return expect_right(sample, build, run_build(sample, build, (nnc_options){0}));
}

static bool on_host(Sample *sample) { return on_cpu(sample, "native"); }
static bool on_avx2(Sample *sample) { return on_cpu(sample, "avx2"); }
static bool on_sse2(Sample *sample) { return on_cpu(sample, "sse2"); }
static bool on_opencl_cpu(Sample *sample) { return on_opencl(sample, NNC_PLAN_OPENCL_CPU); }
static bool on_opencl_gpu(Sample *sample) { return on_opencl(sample, NNC_PLAN_OPENCL_GPU); }

Test(back_ends, reference) { for_each_sample(20, SMALL, on_reference); }
Test(back_ends, host_small) { for_each_sample(24, SMALL, on_host); }
Test(back_ends, host_large) { for_each_sample(8, LARGE, on_host); }
Test(back_ends, avx2) { for_each_sample(6, LARGE / 3, on_avx2); }
Test(back_ends, sse2) { for_each_sample(6, LARGE / 5, on_sse2); }
Test(back_ends, opencl_cpu) { for_each_sample(3, LARGE / 4, on_opencl_cpu); }
Test(back_ends, opencl_gpu) { for_each_sample(3, LARGE / 6, on_opencl_gpu); }
