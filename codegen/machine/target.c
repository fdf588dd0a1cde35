#include "codegen/machine/target.h"

#include "ir/support/integers.h"
#include "runtime/os/processor.h"

#include <string.h>

/* Best first. "x86-64" with features, unlike a named processor, has no preference for 256-bit registers. */
static const Target X86_SETS[] = {
    {.name = "avx512",
     .kind = NNC_PLAN_AVX512,
     .cpu = "x86-64",
     .features = "+avx512f,+avx512vl,+avx512dq,+avx512bw,+evex512,+fma,+prfchw",
     .lanes = 16,
     .registers = 32,
     .fused_multiply_add = true,
     .rounds = true,
     .steers_caches = true,
     .embeds_broadcasts = true,
     .estimates_roots = true},
    {.name = "avx2",
     .kind = NNC_PLAN_AVX2,
     .cpu = "x86-64",
     .features = "+avx2,+fma,+fast-gather",
     .lanes = 8,
     .registers = 16,
     .fused_multiply_add = true,
     .rounds = true,
     .steers_caches = true},
    {.name = "sse2",
     .kind = NNC_PLAN_CPU,
     .cpu = "x86-64",
     .features = "",
     .lanes = 4,
     .registers = 16,
     .steers_caches = true},
    {0},
};

static const Target AARCH64_SETS[] = {
    {.name = "neon",
     .kind = NNC_PLAN_CPU,
     .cpu = "generic",
     .features = "+neon",
     .lanes = 4,
     .registers = 32,
     .fused_multiply_add = true,
     .rounds = true,
     .steers_caches = true},
    {0},
};

/* The second is all that Debian's armhf promises. */
static const Target ARMV7_SETS[] = {
    {.name = "neon",
     .kind = NNC_PLAN_NEON,
     .cpu = "generic",
     .features = "+neon,+vfp4",
     .lanes = 4,
     .registers = 16,
     .fused_multiply_add = true},
    {.name = "vfp",
     .kind = NNC_PLAN_CPU,
     .cpu = "generic",
     .features = "+vfp3d16,-neon,-d32",
     .lanes = 1,
     .registers = 32},
    {0},
};

/* Every processor with the vector extension has at least 128 bits. */
static const Target RISCV_SETS[] = {
    {.name = "rvv",
     .kind = NNC_PLAN_RVV,
     .cpu = "generic-rv64",
     .features = "+m,+a,+f,+d,+c,+v",
     .lanes = 4,
     .registers = 32,
     .fused_multiply_add = true,
     .keeps_denormals = true},
    {.name = "rv64gc",
     .kind = NNC_PLAN_CPU,
     .cpu = "generic-rv64",
     .features = "+m,+a,+f,+d,+c",
     .lanes = 1,
     .registers = 32,
     .fused_multiply_add = true,
     .keeps_denormals = true},
    {0},
};

/* It is often run on x86-64, and so is given no more registers than that has. */
static const Target WASM_SETS[] = {
    {.name = "simd128",
     .kind = NNC_PLAN_CPU,
     .cpu = "mvp",
     .features = "+simd128,+nontrapping-fptoint,+sign-ext",
     .lanes = 4,
     .registers = 16,
     .rounds = true,
     .keeps_denormals = true},
    {0},
};

/* It has 32 registers, but a larger register tile is more code, and flash is scarcer than time. */
static const Target CORTEX_M_SETS[] = {
    {.name = "fpv4",
     .kind = NNC_PLAN_CPU,
     .cpu = "cortex-m4",
     .features = "+vfp4d16sp",
     .lanes = 1,
     .registers = 16,
     .fused_multiply_add = true,
     .has_no_cache = true},
    {0},
};

/* A vector is a loop over its lanes, which a C compiler may turn into the machine's own. */
static const Target PORTABLE_SETS[] = {
    {.name = "c99", .kind = NNC_PLAN_CPU, .lanes = 8, .registers = 16, .keeps_denormals = true},
    {0},
};

static const Target *const SETS[] = {
    [ARCH_X86_64] = X86_SETS,  [ARCH_AARCH64] = AARCH64_SETS,   [ARCH_ARMV7] = ARMV7_SETS,  [ARCH_RISCV64] = RISCV_SETS,
    [ARCH_WASM32] = WASM_SETS, [ARCH_CORTEX_M] = CORTEX_M_SETS, [ARCH_ANY] = PORTABLE_SETS,
};

static Platform host_platform(void) {
    Platform host;
    platform_find(NULL, &host, &(Error){{0}});
    return host;
}

static Target target_of(const Target *set, const Platform *platform) {
    Target target = *set;
    target.triple = platform->triple;
    target.pointer_bytes = platform_pointer_bytes(platform);
    target.cores = platform->system == SYSTEM_WASI || platform->architecture == ARCH_CORTEX_M ? 1 : FEW_CORES;
    target.costs = CPU_COSTS;
    target.sweeps = CPU_SWEEP_COSTS;
    return target;
}

Target target_host(void) {
    Platform host = host_platform();
    const Target *set = SETS[host.architecture];
    while (!nnc_processor_runs(set->kind)) set++;
    return target_of(set, &host);
}

bool target_find(const char *platform_name, const char *cpu, Target *target, Error *error) {
    Platform platform;
    if (!platform_find(platform_name, &platform, error)) return false;
    bool is_like_host = platform.architecture == host_platform().architecture;
    if (strcmp(cpu, "native") == 0) {
        if (!is_like_host)
            return fail(error, "the cpu 'native' is this machine's, which does not run code for '%s'", platform.name);
        cpu = target_host().name;
    }
    const Target *sets = SETS[platform.architecture];
    for (const Target *set = sets; set->name; set++) {
        *target = target_of(set, &platform);
        if (strcmp(set->name, cpu) == 0) return true;
    }
    fail(error, "unknown cpu '%s' for '%s': expected ", cpu, platform.name);
    for (const Target *set = sets; set->name; set++)
        fail(error, "%s%s%s", error->message,
             set == sets                   ? ""
             : set[1].name || is_like_host ? ", "
                                           : " or ",
             set->name);
    return fail(error, "%s%s", error->message, is_like_host ? ", or native" : "");
}

int target_list(const char *platform_name, Target sets[MOST_INSTRUCTION_SETS], Error *error) {
    Platform platform;
    if (!platform_find(platform_name, &platform, error)) return 0;
    int count = 0;
    for (const Target *set = SETS[platform.architecture]; set->name; set++) sets[count++] = target_of(set, &platform);
    return count;
}

bool target_runs_here(const Target *target) {
    return target->triple && strcmp(target->triple, host_platform().triple) == 0 && nnc_processor_runs(target->kind);
}

enum { ORDINARY_COMPUTE_UNITS = 64 };

Target target_opencl(nnc_plan_kind kind, int64_t group_size, int64_t local_bytes, int lanes) {
    /* Static, so that even its padding is zero. */
    static const Target COMMON = {
        .fused_multiply_add = true, .rounds = true, .compiles_slowly = true, .cores = FEW_CORES};
    Target target = COMMON;
    target.kind = kind;
    target.costs = cpu_costs_for_driver();
    target.sweeps = CPU_SWEEP_COSTS;
    if (kind == NNC_PLAN_OPENCL_CPU) {
        target.name = "opencl-cpu";
        target.lanes = lanes ? power_of_two_within(min_of(max_of(lanes, 4), 16)) : 8;
        target.registers = target.lanes == 16 ? 32 : 16;
        target.group_size = 1;
        return target;
    }
    /* Larger groups, or more local memory, would leave room for fewer groups on a compute unit. */
    target.name = "opencl-gpu";
    target.lanes = VECTOR_LANES;
    target.group_size = power_of_two_within(min_of(group_size ? group_size : 256, 256));
    target.local_bytes = (int)min_of(local_bytes ? local_bytes : 16384, 48 << 10);
    target.cores = ORDINARY_COMPUTE_UNITS;
    target.gpu = GPU_COSTS;
    target.sweeps = gpu_sweep_costs(target.local_bytes);
    return target;
}
