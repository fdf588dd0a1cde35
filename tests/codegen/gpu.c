/* The GPU schedule without a GPU: simulated by Oclgrind, which finds races and bad addresses, and compiled by clang. */
#include "machine.h"

#include "codegen/jit/cache.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#define MODELS NNC_SOURCE_DIR "/tests/codegen/models/"
#define WORKLOADS NNC_SOURCE_DIR "/tests/bench/workloads/"

static Arena arena;
static const char *folder, *complaints;

static void set_up(void) {
    folder = temporary_folder(&arena);
    complaints = arena_format(&arena, "%s/log", folder);
    setenv("OCL_ICD_VENDORS", OCLGRIND_ICD, true);
    setenv("OCLGRIND_LOG", complaints, true);
    setenv("OCLGRIND_CHECK_API", "1", true);
    setenv("OCLGRIND_DATA_RACES", "1", true);
    setenv("OCLGRIND_UNIFORM_WRITES", "1", true);
    setenv("OCLGRIND_MAX_ERRORS", "3", true);
}

static void tear_down(void) {
    remove_folder(folder);
    arena_free(&arena);
}

TestSuite(gpu, .init = set_up, .fini = tear_down, .timeout = 300, .disabled = !HAS_OCLGRIND);

/* The simulated device refuses kernels that need more. */
static void limit_device(const char *group_size, const char *local_bytes) {
    setenv("OCLGRIND_MAX_WGSIZE", group_size, true);
    setenv("OCLGRIND_LOCAL_MEM_SIZE", local_bytes, true);
}

static const char *text_of(const char *path) {
    Bytes content = {0};
    cr_assert(read_whole_file(&arena, path, &content), "cannot read %s", path);
    return arena_format(&arena, "%.*s", (int)content.size, content.data);
}

/* Runs nnc, and returns the file that holds its output. */
static const char *nnc(const char *command, const char *script, const char *flags) {
    const char *output = arena_format(&arena, "%s/output", folder), *program = NNC_BINARY_DIR "/nnc";
    const char *line = arena_format(&arena, "\"$0\" %s \"$1\" --backend opencl --no-cache %s >\"$2\"", command, flags);
    int status = run_program((const char *[]){"sh", "-c", line, program, script, output, NULL});
    cr_assert_eq(status, 0, "nnc %s %s failed:\n%s", command, script, text_of(output));
    return output;
}

static void expect_right_and_clean(const char *script, const char *flags) {
    nnc("check", script, arena_format(&arena, "--entry train %s", flags));
    cr_expect_str_empty(text_of(complaints), "%s:\n%s", script, text_of(complaints));
}

static int launches(const char *script, const char *flags) {
    const char *stages =
        strstr(text_of(nnc("inspect", script, arena_format(&arena, "--json %s", flags))), "\"stages\":");
    cr_assert_not_null(stages);
    return (int)strtol(strchr(stages, ':') + 1, NULL, 10);
}

static void expect_every_model_right_and_clean(void) {
    static const char *const NAMES[] = {"dense", "convolution", "attention", "recurrent", "sparse"};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        expect_right_and_clean(arena_format(&arena, MODELS "%s.lua", NAMES[i]), "");
}

Test(gpu, on_an_ordinary_device) { expect_every_model_right_and_clean(); }

Test(gpu, with_64_items_and_16_kb) {
    limit_device("64", "16384");
    expect_every_model_right_and_clean();
}

/* Work-groups this small make even these models worth spreading over many. */
Test(gpu, with_many_work_groups) {
    limit_device("4", "256");
    expect_every_model_right_and_clean();
    cr_expect_gt(launches(MODELS "dense.lua", ""), 1);
    cr_expect_gt(launches(MODELS "convolution.lua", ""), 1);
}

Test(gpu, the_simulator_reports_a_race) {
    Target target = target_opencl(NNC_PLAN_OPENCL_GPU, 4, 0, 1);
    Probe probe = probe_new(&arena, &target);
    int32_t memory[1] = {0};
    loop_store(probe.f, run_of(&probe, probe.wholes, NO_VALUE, 0, 1),
               loop_constant(probe.f, (LoopType){LOOP_I32, 1}, 1));
    probe_run(&probe, memory, sizeof memory);
    cr_expect_not_null(strstr(text_of(complaints), "data race"));
}

static void expect_few_launches(void) {
    cr_expect_leq(launches(WORKLOADS "mlp.lua", ""), 9);
    cr_expect_leq(launches(WORKLOADS "tiny.lua", ""), 3);
}

Test(gpu, dense_networks_take_few_launches) {
    expect_few_launches();
    limit_device("64", "16384");
    expect_few_launches();
}

Test(gpu, a_large_product_is_blocked_and_a_long_sum_is_split) {
    const char *source = text_of(nnc("inspect", WORKLOADS "wide.lua", "--show opencl"));
    cr_expect(strstr(source, "__local float *") && strstr(source, "float own") && strstr(source, "[16];"));
    cr_expect_not_null(strstr(text_of(nnc("inspect", WORKLOADS "cnn.lua", "--show plan")), "; 64, 14/1, 14]"));
}

Test(gpu, clang_compiles_it_for_nvidia_and_amd) {
    static const char *const MACHINES[][2] = {{"nvptx64-nvidia-nvcl", "-march=sm_70"},
                                              {"amdgcn-amd-amdhsa", "-mcpu=gfx906"}};
    static const char *const SCRIPTS[] = {WORKLOADS "mlp.lua", MODELS "convolution.lua", MODELS "sparse.lua"};
    for (int s = 0; s < 3; s++) {
        const char *source = nnc("inspect", SCRIPTS[s], "--show opencl");
        for (int m = 0; m < 2; m++)
            cr_expect_eq(run_program((const char *[]){"clang", "-x", "cl", "-cl-std=CL1.2", "-target", MACHINES[m][0],
                                                      MACHINES[m][1], "-nogpulib", "-Werror", "-O1", "-S", source, "-o",
                                                      arena_format(&arena, "%s/assembly", folder), NULL}),
                         0, "%s for %s", SCRIPTS[s], MACHINES[m][0]);
    }
}
