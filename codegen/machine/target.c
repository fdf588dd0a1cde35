#include "codegen/machine/target.h"

#include "ir/support/integers.h"
#include "runtime/os/processor.h"

#include <string.h>

#ifdef __aarch64__
static const char HOST_TRIPLE[] = "aarch64-unknown-linux-gnu";
#else
static const char HOST_TRIPLE[] = "x86_64-unknown-linux-gnu";
#endif

/* Best first. "x86-64" with features, unlike a named processor, has no preference for 256-bit registers. */
static const Target X86_SETS[] = {
    {.name = "avx512",
     .kind = NNC_PLAN_AVX512,
     .cpu = "x86-64",
     .features = "+avx512f,+avx512vl,+avx512dq,+avx512bw,+evex512,+fma,+prfchw",
     .lanes = 16,
     .registers = 32,
     .fused_multiply_add = true,
     .embeds_broadcasts = true},
    {.name = "avx2",
     .kind = NNC_PLAN_AVX2,
     .cpu = "x86-64",
     .features = "+avx2,+fma,+fast-gather",
     .lanes = 8,
     .registers = 16,
     .fused_multiply_add = true},
    {.name = "sse2", .kind = NNC_PLAN_CPU, .cpu = "x86-64", .features = "", .lanes = 4, .registers = 16},
    {0},
};

static const Target ARM_SETS[] = {
    {.name = "neon",
     .kind = NNC_PLAN_CPU,
     .cpu = "generic",
     .features = "+neon",
     .lanes = 4,
     .registers = 32,
     .fused_multiply_add = true},
    {0},
};

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static const Target *instruction_sets(const char *triple) {
    if (starts_with(triple, "x86_64-")) return X86_SETS;
    if (starts_with(triple, "aarch64-") || starts_with(triple, "arm64-")) return ARM_SETS;
    return NULL;
}

static Target target_of(const Target *set, const char *triple) {
    Target target = *set;
    target.triple = triple;
    target.cores = FEW_CORES;
    target.costs = CPU_COSTS;
    return target;
}

Target target_host(void) {
    const Target *set = instruction_sets(HOST_TRIPLE);
    while (!nnc_processor_runs(set->kind)) set++;
    return target_of(set, HOST_TRIPLE);
}

bool target_find(const char *triple, const char *cpu, Target *target, Error *error) {
    if (!triple) triple = HOST_TRIPLE;
    const Target *sets = instruction_sets(triple);
    if (!sets)
        return fail(error, "unknown target '%s': expected an x86_64 or aarch64 triple, such as aarch64-linux-gnu",
                    triple);
    if (strcmp(cpu, "native") == 0) {
        if (sets != instruction_sets(HOST_TRIPLE))
            return fail(error, "the cpu 'native' is this machine's, which does not run code for '%s'", triple);
        cpu = target_host().name;
    }
    for (const Target *set = sets; set->name; set++) {
        if (strcmp(set->name, cpu) != 0) continue;
        *target = target_of(set, triple);

        return true;
    }
    fail(error, "unknown cpu '%s' for '%s': expected ", cpu, triple);
    for (const Target *set = sets; set->name; set++) fail(error, "%s%s, ", error->message, set->name);
    return fail(error, "%sor native", error->message);
}

int target_list(const char *triple, Target sets[MOST_INSTRUCTION_SETS], Error *error) {
    const Target *known = instruction_sets(triple ? triple : HOST_TRIPLE);
    if (!known) return target_find(triple, "native", sets, error);
    int count = 0;
    while (known[count].name) count += target_find(triple, known[count].name, &sets[count], error);
    return count;
}

bool target_runs_here(const Target *target) {
    return target->triple && instruction_sets(target->triple) == instruction_sets(HOST_TRIPLE) &&
           nnc_processor_runs(target->kind);
}

enum { ORDINARY_COMPUTE_UNITS = 64 };

Target target_opencl(nnc_plan_kind kind, int64_t group_size, int64_t local_bytes, int lanes) {
    /* Static, so that even its padding is zero. */
    static const Target COMMON = {.fused_multiply_add = true, .cores = FEW_CORES};
    Target target = COMMON;
    target.kind = kind;
    target.costs = CPU_COSTS;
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
    return target;
}
