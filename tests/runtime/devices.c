/* What must hold on each device, and what can go wrong with OpenCL. */
#include "helpers.h"

#include <glob.h>
#include <math.h>
#include <signal.h>

RUNTIME_SUITE(devices);

static const char *const DEVICES[] = {"cpu", "opencl"};
static const nnc_options ON_OPENCL = {.device = "opencl"};

/* The runtime then reaches OpenCL through apps/faulty_opencl.c. */
static void inject(const char *fault) {
    setenv("NNC_OPENCL_LIBRARY", NNC_BINARY_DIR "/tests/runtime/libfaulty_opencl.so", 1);
    setenv("FAULT", fault, 1);
}

static void check_buffers(const char *device) {
    nnc_model *model = open_model(&small_program, (nnc_options){device}),
              *twin = open_model(&small_program, (nnc_options){device});
    void *x, *label, *loss;
    OK(model, nnc_buffer(model, "x", &x));
    OK(model, nnc_buffer(model, "label", &label));
    OK(model, nnc_buffer(model, "loss", &loss));
    for (int step = 0; step < 3; step++) {
        Batch batch = batch_at(step);
        memcpy(x, batch.x, sizeof batch.x);
        memcpy(label, batch.label, sizeof batch.label);
        OK(model, nnc_run(model, "train", ROWS));
        cr_assert_eq(*(float *)loss, train_steps(twin, step, 1));
    }
    nnc_close(model), nnc_close(twin);
}

/* Enough steps to go round the ring of runs, and both of OpenCL's outboxes. */
static void check_started_runs(const char *device) {
    enum { STEPS = 2400, BAD_STEP = 21 };
    nnc_model *model = open_model(&small_program, (nnc_options){device}),
              *twin = open_model(&small_program, (nnc_options){device});
    for (int started = 0, collected = 0; collected < STEPS; collected++) {
        for (; started < STEPS && nnc_started(model) < NNC_MAX_STARTED; started++) {
            Batch batch = batch_at(started);
            if (started == BAD_STEP) batch.x[0][0] = INFINITY;
            write_batch(model, &batch);
            OK(model, nnc_start(model, "train", ROWS));
        }
        const nnc_scalar *scalars;
        int count;
        cr_assert_eq(nnc_collect(model, &scalars, &count), collected == BAD_STEP ? NNC_REJECTED : NNC_OK);
        if (collected != BAD_STEP) {
            cr_assert(count == 1 && strcmp(scalars[0].name, "loss") == 0);
            cr_assert_eq(scalars[0].value, train_steps(twin, collected, 1));
            continue;
        }
        write_batch(twin, &(Batch){.label = {-1}});
        cr_assert_eq(nnc_run(twin, "train", ROWS), NNC_REJECTED);
    }
    nnc_close(model), nnc_close(twin);
}

static void check_sparse_update(const char *device) {
    nnc_model *model = open_model(&small_program, (nnc_options){device});
    float before[100], after[100];
    nnc_sparse *sparse = nnc_sparse_new();
    cr_assert(nnc_sparse_add(sparse, 7, 2) == NNC_OK && nnc_sparse_add(sparse, 99, -4) == NNC_OK);
    train_steps(model, 0, 1);
    OK(model, nnc_read(model, "0.weight", before, sizeof before));
    FAILS(model, nnc_sparse_apply(model, "0.weight", sparse, 1e38), NNC_REJECTED, "element 99");
    FAILS(model, nnc_sparse_apply(model, "4.weight", sparse, 1), NNC_INVALID, "index 99 is out of range");
    FAILS(model, nnc_sparse_apply(model, "label", sparse, 1), NNC_INVALID, "not an f32 parameter");
    OK(model, nnc_sparse_apply(model, "0.weight", sparse, 0.25));
    OK(model, nnc_read(model, "0.weight", after, sizeof after));
    before[7] -= 0.5F, before[99] += 1;
    cr_assert_arr_eq(after, before, sizeof after);
    nnc_sparse_free(sparse);
    nnc_close(model);
}

Test(devices, behave_alike) {
    for (int d = 0; d < 2; d++) {
        check_buffers(DEVICES[d]);
        check_started_runs(DEVICES[d]);
        check_sparse_update(DEVICES[d]);
    }
}

Test(devices, training_carries_on_after_each_move) {
    nnc_model *moved = open_model(&small_program, (nnc_options){0}),
              *still = open_model(&small_program, (nnc_options){0});
    for (int leg = 0; leg < 4; leg++) {
        float loss = train_steps(moved, leg * 5, 5), again, first[CLASSES], second[CLASSES];
        cr_assert_lt(fabsf(loss - train_steps(still, leg * 5, 5)), 1e-4);
        OK(moved, nnc_run(moved, "predict", 1));
        OK(moved, nnc_read(moved, "output", first, sizeof first));
        Blob before = checkpoint_of(moved);
        OK(moved, nnc_move(moved, DEVICES[(leg + 1) % 2]));
        cr_assert_eq(nnc_model_plan(moved)->source != NULL, leg % 2 == 0);
        cr_assert(holds_state(moved, before));
        free(before.data);

        OK(moved, nnc_read(moved, "loss", &again, sizeof again));
        OK(moved, nnc_run(moved, "predict", 1)); /* on the input that it had */
        OK(moved, nnc_read(moved, "output", second, sizeof second));
        cr_assert(again == loss && fabsf(first[0] - second[0]) < 1e-5);
    }
    nnc_close(moved), nnc_close(still);
}

Test(devices, without_a_loader_the_model_stays_on_the_cpu) {
    setenv("NNC_OPENCL_LIBRARY", "./absent.so", 1);
    expect_no_model(&small_program, ON_OPENCL, NNC_DEVICE, "install ocl-icd-libopencl1");
    nnc_model *model = open_model(&small_program, (nnc_options){0});
    Blob before = checkpoint_of(model);
    FAILS(model, nnc_move(model, "opencl"), NNC_DEVICE, "cannot open the OpenCL loader");
    cr_assert(holds_state(model, before) && isfinite(train_steps(model, 0, 1)));
    free(before.data);
    nnc_close(model);
}

Test(devices, no_platform) {
    setenv("OCL_ICD_VENDORS", ".", 1);
    expect_no_model(&small_program, ON_OPENCL, NNC_DEVICE, "no OpenCL platform: install");
}

Test(devices, failures_to_open_say_what_to_do) {
    expect_no_model(&small_program, (nnc_options){"opencl:99"}, NNC_DEVICE, "no OpenCL device 99");
    expect_no_model(&wider_program, ON_OPENCL, NNC_DEVICE, "--backend cpu,opencl");

    nnc_plan plan = *small_program.plans[1];
    nnc_program program = small_program;
    program.plans = (const nnc_plan *[]){&plan};
    program.plan_count = 1;
    plan.source = "kernel void broken(void) { no_such_thing = 1; }";
    expect_no_model(&program, ON_OPENCL, NNC_DEVICE, "no_such_thing");
    plan.arena_bytes = 900000000000000;
    expect_no_model(&program, ON_OPENCL, NNC_MEMORY, "needs 900000001 MB in one buffer");
    plan.local_bytes = 1 << 30;
    expect_no_model(&program, ON_OPENCL, NNC_DEVICE, "1073741824 bytes of local memory");
    inject("memory");
    expect_no_model(&small_program, ON_OPENCL, NNC_MEMORY, "ran out of memory");
}

/* For tied.lua, whose few kernels build quickly. */
static float total_after_adding(nnc_model *model) {
    float total[2] = {0};
    OK(model, nnc_run(model, "add", 0));
    OK(model, nnc_read(model, "sum", total, sizeof total));
    return total[1];
}

static void expect_small_groups(const char *fault) {
    inject(fault);
    nnc_model *model = open_model(&tied_program, ON_OPENCL);
    const nnc_plan *plan = nnc_model_plan(model);
    cr_assert_eq(plan->kind, NNC_PLAN_OPENCL_GPU);
    for (uint32_t s = 0; s < plan->stage_count; s++) cr_assert_leq(plan->stages[s].group_size, 64);
    cr_assert_eq(total_after_adding(model), -2);
    nnc_close(model);
}

Test(devices, a_gpu_with_small_work_groups_gets_kernels_that_fit) { expect_small_groups("small"); }

Test(devices, a_kernel_may_allow_fewer_items_than_its_device) {
    expect_small_groups("greedy");
    nnc_program program = tied_program;
    while (program.plans[0]->kind != NNC_PLAN_OPENCL_GPU) program.plans++;
    program.plan_count = 1;
    expect_no_model(&program, ON_OPENCL, NNC_DEVICE, "needs work-groups of 256 items");
}

Test(devices, a_lost_device_keeps_saying_so_and_spoils_no_checkpoint) {
    inject("none");
    nnc_model *model = open_model(&tied_program, ON_OPENCL);
    float total = total_after_adding(model);
    OK(model, nnc_save(model, "saved"));
    Blob before = file_bytes("saved");
    inject("lost");
    FAILS(model, nnc_run(model, "add", 0), NNC_DEVICE, "start again from a checkpoint");
    inject("none");
    FAILS(model, nnc_read(model, "sum", &total, sizeof total), NNC_DEVICE, "is lost");
    FAILS(model, nnc_save(model, "saved"), NNC_DEVICE, "is lost");
    FAILS(model, nnc_move(model, "cpu"), NNC_DEVICE, "is lost");
    Blob after = file_bytes("saved");
    cr_assert(same_bytes(before, after) && files_in(".") == 1);
    free(before.data), free(after.data);
    nnc_close(model);
}

static void run_with_cache(void) {
    nnc_model *model = open_model(&tied_program, (nnc_options){"opencl", .cache = "cache/nested"});
    cr_assert_eq(total_after_adding(model), -2);
    nnc_close(model);
}

Test(devices, built_programs_are_cached_and_a_damaged_entry_is_built_again) {
    inject("none");
    run_with_cache();
    glob_t found;
    cr_assert(glob("cache/nested/*", 0, NULL, &found) == 0 && found.gl_pathc == 1);
    for (int truncated = 0; truncated < 2; truncated++) {
        inject("compiler");
        run_with_cache();
        Blob entry = file_bytes(found.gl_pathv[0]);
        if (truncated) entry.size /= 2;
        else entry.data[entry.size / 2] ^= 1;
        put_file(found.gl_pathv[0], entry);
        free(entry.data);
        expect_no_model(&tied_program, (nnc_options){"opencl", .cache = "cache/nested"}, NNC_DEVICE, "could not build");
        inject("none");
        run_with_cache();
    }
    globfree(&found);
}

static void on_signal(int number) { (void)number; }

Test(devices, the_hosts_signal_handlers_stay) {
    signal(SIGTERM, on_signal);
    setenv("POCL_CACHE_DIR", "cold", 1);
    nnc_model *model = open_model(&tied_program, ON_OPENCL);
    cr_assert_eq(signal(SIGTERM, SIG_DFL), on_signal);
    nnc_close(model);
}
