/* Compiled samples against the interpreter, through the real runtime. */
#include "codegen/c/opencl.h"
#include "codegen/jit/native.h"
#include "codegen/schedule/tree/schedule.h"
#include "tests/property/compiled.h"

#include <criterion/criterion.h>
#include <string.h>

enum { SMALL = 1500, LARGE = 60000 }; /* elements: a large step is shared among threads */

static nnc_status run_from(Sample *sample, nnc_model *model, void *const *values, int rows) {
    for (int v = 0; v < sample->program.variables.count; v++)
        cr_assert_eq(nnc_write_tensor(model, v, values[v]), NNC_OK, "%s", nnc_error(model));
    nnc_status status = nnc_run(model, "step", rows);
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
    run_from(sample, model, poison, sample->graph->rows);

    Outcome outcome =
        read_outcome(sample, model, run_from(sample, model, sample_values(sample), sample->exact->rows) == NNC_OK);
    nnc_close(model);
    return outcome;
}

static bool expect_right(Sample *sample, const Build *build, Outcome found) {
    Outcome expected = expected_outcome(sample);
    expect_agreement(sample, build, &expected, &found);
    return outcome_is_telling(&expected);
}

/* A machine so small that small graphs get the tiles, chunks, blocks and streams of large ones. */
static CpuCosts miniature(CpuCosts costs) {
    costs.cache_bytes = 2048;
    costs.cold_bytes = costs.fewest_fetched = 0;
    costs.fewest_streamed = costs.serial_cycles = 0;
    costs.call = costs.sharing = costs.barrier = costs.chunk_cycles = 1;
    costs.moved_byte = costs.near_byte;
    costs.cut_vectors = costs.cut_pairs = 1;
    costs.chunk_depth = costs.deep_product = 12;
    costs.chunk_summands = 2;
    costs.operands_of_a_partial = 1;
    costs.block_depth = costs.strided_depth = costs.block_rows = 4;
    costs.winograd_products = costs.repacked_depth = costs.repacked_reuses = 2;
    costs.tables_share = costs.touched_share = 4;
    costs.block_bytes = 256;
    return costs;
}

static Outcome run_natively(Sample *sample, Build *build, int threads) {
    Error error;
    NativeCode *code = native_load(build, &error);
    cr_assert(code, "seed %u: %s", sample->seed, error.message);
    Outcome outcome = run_build(sample, build, (nnc_options){.threads = threads});
    native_unload(code);
    return outcome;
}

/* Plans for any number of cores give the same bits, on any number of threads. */
static bool on_cpu(Sample *sample, const char *name) {
    static const int MORE_CORES[] = {2, 16};
    Error error;
    Target target;
    if (!target_find(NULL, name, &target, &error) || !target_runs_here(&target)) cr_skip_test("no %s here", name);
    if (sample->seed % 2) target.costs = miniature(target.costs);
    target.cores = 1;
    Build *first = build_sample(sample, &target);
    Outcome alone = run_natively(sample, first, 1);
    for (size_t i = 0; i < sizeof MORE_CORES / sizeof *MORE_CORES && !first->schedules.items[0]->serial; i++) {
        target.cores = MORE_CORES[i];
        Build *build = build_sample(sample, &target);
        Outcome shared = run_natively(sample, build, 3);
        expect_agreement(sample, build, &alone, &shared); /* with no tolerance */
    }
    return expect_right(sample, first, alone);
}

static bool on_every_count(Sample *sample) {
    Error error;
    Target target = target_host();
    target.costs = miniature(target.costs);
    target.cores = 2;
    Build *build = build_sample(sample, &target);
    NativeCode *code = native_load(build, &error);
    cr_assert(code, "seed %u: %s", sample->seed, error.message);
    bool is_telling = false;
    for (int rows = 1; rows <= sample->graph->rows; rows++) {
        sample_take_rows(sample, rows);
        is_telling |= expect_right(sample, build, run_build(sample, build, (nnc_options){.threads = 1}));
    }
    native_unload(code);
    return is_telling;
}

static nnc_opencl_info first_device(void) {
    nnc_opencl_info info;
    Error error;
    cr_assert(nnc_opencl_describe(0, &info, error.message), "%s", error.message);
    return info;
}

static bool on_opencl(Sample *sample, Target target) {
    Build *build = build_sample(sample, &target);
    opencl_translate(&sample->arena, build);
    return expect_right(sample, build, run_build(sample, build, (nnc_options){.device = "opencl:0"}));
}

static bool on_opencl_cpu(Sample *sample) {
    return on_opencl(sample, target_opencl(NNC_PLAN_OPENCL_CPU, 0, 0, (int)first_device().lanes));
}

/* Few units make large tiles, which take blocks. Free launches spread even a small graph, and split its sums. */
static bool on_opencl_gpu(Sample *sample) {
    static const int UNITS[] = {1, 6, 132};
    nnc_opencl_info info = first_device();
    bool is_small = sample->seed % 2;
    Target target = target_opencl(NNC_PLAN_OPENCL_GPU, is_small ? 32 : info.group_size,
                                  is_small ? 4096 : (int64_t)info.local_bytes, 0);
    target.cores = UNITS[sample->seed % 3];
    if (sample->seed % 5 < 3) target.gpu.launch = target.gpu.group_start = 0;
    target.tuning = &(Tuning){.otherwise = (int)(sample->seed / 2 % 4)};
    return on_opencl(sample, target);
}

static bool on_reference(Sample *sample) {
    const Build *build = build_sample(sample, NULL);
    return expect_right(sample, build, run_build(sample, build, (nnc_options){0}));
}

static bool on_host(Sample *sample) { return on_cpu(sample, "native"); }
static bool on_avx2(Sample *sample) { return on_cpu(sample, "avx2"); }
static bool on_sse2(Sample *sample) { return on_cpu(sample, "sse2"); }

Test(back_ends, reference) { for_each_sample(20, SMALL, on_reference); }
Test(back_ends, host_small) { for_each_sample(24, SMALL, on_host); }
Test(back_ends, host_large) { for_each_sample(8, LARGE, on_host); }
Test(back_ends, avx2) { for_each_sample(6, LARGE / 3, on_avx2); }
Test(back_ends, sse2) { for_each_sample(6, LARGE / 5, on_sse2); }
Test(back_ends, opencl_cpu) { for_each_sample(3, LARGE / 4, on_opencl_cpu); }
Test(back_ends, opencl_gpu) { for_each_sample(3, LARGE / 6, on_opencl_gpu); }

Test(fewer_rows, every_count) { for_each_open_sample(6, SMALL, on_every_count); }
Test(fewer_rows, reference) { for_each_open_sample(10, SMALL, on_reference); }
Test(fewer_rows, host) { for_each_open_sample(6, LARGE / 2, on_host); }
Test(fewer_rows, avx2) { for_each_open_sample(2, LARGE / 6, on_avx2); }
Test(fewer_rows, opencl_cpu) { for_each_open_sample(1, SMALL, on_opencl_cpu); }
Test(fewer_rows, opencl_gpu) { for_each_open_sample(2, SMALL, on_opencl_gpu); }
Test(back_ends, vast_host) { for_each_vast_sample(5, on_host); }
Test(back_ends, vast_opencl_cpu) { for_each_vast_sample(1, on_opencl_cpu); }
Test(back_ends, vast_opencl_gpu) { for_each_vast_sample(1, on_opencl_gpu); }
