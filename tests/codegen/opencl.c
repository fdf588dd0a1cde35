/* The OpenCL source as text. */
#include "machine.h"

#include "codegen/c/opencl.h"

#include <criterion/criterion.h>

static Arena arena;

static void tear_down(void) { arena_free(&arena); }

TestSuite(opencl, .fini = tear_down, .timeout = 300);

static Probe probe_storing(double number) {
    Target target = target_opencl(NNC_PLAN_OPENCL_GPU, 1, 0, 1);
    Probe p = probe_new(&arena, &target);
    loop_store(p.f, run_of(&p, p.reals, NO_VALUE, 0, 1), loop_constant(p.f, (LoopType){LOOP_F32, 1}, number));
    return p;
}

/* The line after the last note is the function's first. */
Test(opencl, notes_stay_comments) {
    static const char *const LAST_NOTES[] = {"trigraph ?\?/", "slash \\"};
    for (int i = 0; i < 2; i++) {
        Probe probe = probe_storing(1.5e-7);
        loop_note(probe.f, "a\n#error b */ c /* caf\xc3\xa9 \xff\r#error d");
        loop_note(probe.f, LAST_NOTES[i]);
        float memory = 0;
        probe_run(&probe, &memory, sizeof memory);
        cr_expect_eq(memory, 1.5e-7F);
    }
}

Test(opencl, stages_that_call_the_same_functions_share_a_kernel) {
    Probe first = probe_storing(1);
    Build *build = probe_build(&first);
    PUSH(&arena, build->functions, loop_function(&arena, &first.target, "9 \"odd\" */ name"));
    build->plan = (nnc_plan){
        .stages =
            (nnc_plan_stage[]){{.job_count = 1}, {.first_job = 1, .job_count = 2}, {.first_job = 3, .job_count = 1}},
        .jobs = (nnc_plan_job[]){{0, 2, 1}, {2, 1, 5}, {3, 1, 7}, {4, 1, 1}},
        .calls = (nnc_plan_call[]){{0, 0}, {1, 0}, {1, 0}, {0, 0}, {1, 0}},
        .args = (uint64_t[3]){0},
        .stage_count = 3,
        .job_count = 4,
        .call_count = 5};
    opencl_translate(&arena, build);
    cr_expect_str_eq(build->plan.stages[0].kernel, "stage1_probe");
    cr_expect_str_eq(build->plan.stages[1].kernel, "stage1_probe");
    cr_expect_str_eq(build->plan.stages[2].kernel, "stage2_odd_name");
}
