#include "machine.h"

#include "codegen/c/opencl.h"
#include "codegen/jit/compile.h"

#include <criterion/criterion.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

static const uint64_t ARGS[3] = {0};

bool runnable_target(int number, Target *target) {
    static const char *const X86_SETS[] = {"sse2", "avx2", "avx512"};
    Error error;
    if (number < 2) {
        *target = number ? target_opencl(NNC_PLAN_OPENCL_CPU, 0, 0, 8) : target_opencl(NNC_PLAN_OPENCL_GPU, 1, 0, 1);
        return true;
    }
    if (number == 2) return target_find("aarch64-linux-gnu", "neon", target, &error);
    return number < 6 && target_find(NULL, X86_SETS[number - 3], target, &error) && target_runs_here(target);
}

Probe probe_new(Arena *arena, const Target *target) {
    Probe probe = {.arena = arena, .target = *target, .f = loop_function(arena, target, "probe")};
    probe.reals = loop_argument(probe.f, SPACE_ARENA, LOOP_F32);
    probe.wholes = loop_argument(probe.f, SPACE_ARENA, LOOP_I32);
    probe.bytes = loop_argument(probe.f, SPACE_ARENA, LOOP_U8);
    return probe;
}

Build *probe_build(const Probe *probe) {
    Build *build = NEW(probe->arena, Build, 1);
    build->target = probe->target;
    PUSH(probe->arena, build->functions, probe->f);
    return build;
}

LoopAddress run_of(const Probe *probe, Value array, Value start, int64_t offset, int lanes) {
    Value index = loop_index(probe->f, offset);
    if (start) index = loop_binary(probe->f, LOOP_ADD, start, index);
    return (LoopAddress){.array = array, .index = index, .lanes = lanes, .stride = 1};
}

char *temporary_folder(Arena *arena) {
    char *folder = arena_format(arena, "/tmp/nnc-codegen-XXXXXX");
    cr_assert_not_null(mkdtemp(folder));
    return folder;
}

void remove_folder(const char *folder) { cr_assert_eq(run_program((const char *[]){"rm", "-r", folder, NULL}), 0); }

void write_file(const char *path, const void *data, size_t bytes) {
    FILE *file = fopen(path, "wb");
    cr_assert(file && fwrite(data, 1, bytes, file) == bytes && fclose(file) == 0, "cannot write %s", path);
}

int run_program(const char *const *argv) {
    pid_t child = 0;
    int status = 0;
    cr_assert_eq(posix_spawnp(&child, argv[0], NULL, NULL, (char *const *)argv, environ), 0, "no %s", argv[0]);
    cr_assert_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void run_emulated(const Probe *probe, void *memory, size_t bytes) {
    Bytes image = {0}, after = {0};
    Error error;
    cr_assert(native_image(probe->arena, probe_build(probe), &image, &error), "%s", error.message);
    const char *folder = temporary_folder(probe->arena), *runner = NNC_BINARY_DIR "/tests/codegen/run_image";
    const char *code = arena_format(probe->arena, "%s/code", folder);
    const char *data = arena_format(probe->arena, "%s/data", folder);
    write_file(code, image.data, image.size);
    write_file(data, memory, bytes);
    cr_assert_eq(run_program((const char *[]){"qemu-aarch64", runner, code, data, NULL}), 0);
    cr_assert(read_whole_file(probe->arena, data, &after));
    memcpy(memory, after.data, bytes);
    remove_folder(folder);
}

static void run_native(const Probe *probe, void *memory) {
    Build *build = probe_build(probe);
    Error error;
    NativeCode *code = native_load(build, &error);
    cr_assert_not_null(code, "%s", error.message);
    build->plan.kernels[0](memory, NULL, ARGS, 0);
    native_unload(code);
}

static void run_on_opencl(const Probe *probe, void *memory, size_t bytes) {
    Build *build = probe_build(probe);
    build->plan = (nnc_plan){.kind = probe->target.kind,
                             .arena_bytes = bytes,
                             .places = &(nnc_plan_place){.bytes = bytes, .strides = {1}},
                             .entries = &(nnc_plan_entry){.name = "init", .stage_count = 1},
                             .stages = &(nnc_plan_stage){.job_count = 1},
                             .jobs = &(nnc_plan_job){.call_count = 1, .tiles = 1},
                             .calls = &(nnc_plan_call){0},
                             .args = ARGS,
                             .entry_count = 1,
                             .stage_count = 1,
                             .job_count = 1,
                             .call_count = 1,
                             .arg_count = 3};
    opencl_translate(probe->arena, build);
    nnc_plan_tensor tensor = {
        .name = "memory", .role = NNC_STATE, .type = NNC_I32, .rank = 1, .shape = {(int)bytes / 4}};
    nnc_program program = {NNC_PLAN_VERSION, "probe", 1, 1, &tensor, (const nnc_plan *[]){&build->plan}};
    nnc_model *model = NULL;
    bool ran = nnc_open(&program, &(nnc_options){.device = "opencl"}, &model) == NNC_OK &&
               nnc_write(model, "memory", memory, bytes) == NNC_OK && nnc_run(model, "init", 0) == NNC_OK &&
               nnc_read(model, "memory", memory, bytes) == NNC_OK;
    cr_assert(ran, "%s", nnc_error(model));
    nnc_close(model);
}

void probe_run(const Probe *probe, void *memory, size_t bytes) {
    if (!probe->target.triple) run_on_opencl(probe, memory, bytes);
    else if (target_runs_here(&probe->target)) run_native(probe, memory);
    else run_emulated(probe, memory, bytes);
}
