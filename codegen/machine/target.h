/* What a scheduler needs to know of a machine. */
#ifndef NNC_CODEGEN_TARGET_H
#define NNC_CODEGEN_TARGET_H

#include "codegen/machine/cpu_costs.h"
#include "codegen/machine/gpu_costs.h"
#include "codegen/machine/platform.h"
#include "codegen/machine/sweep_costs.h"
#include "codegen/machine/tuning.h"
#include "ir/support/error.h"
#include "runtime/nnc_plan.h"

enum { FEW_CORES = 2, MANY_CORES = 16 }; /* that a model is compiled for, where its machine is not known */

/* It describes an instruction set, never one processor's caches: the same kernels then serve the JIT and `nnc compile`,
   and give the same bits. */
typedef struct {
    const char *name; /* as `--cpu` takes it, or "opencl-cpu" or "opencl-gpu" */
    nnc_plan_kind kind;
    const char *triple, *cpu, *features; /* for LLVM; NULL for kernels in C */
    int lanes, registers;                /* f32 lanes in a vector, and vector registers */
    int pointer_bytes;                   /* and so an index's, for LLVM */
    bool fused_multiply_add;
    bool rounds;            /* a float to a whole one, in one instruction */
    bool steers_caches;     /* with prefetches and streaming stores */
    bool keeps_denormals;   /* it has no mode that flushes them to zero, and may be slow on them */
    bool embeds_broadcasts; /* a multiply-add can take one factor from an element in memory */
    bool estimates_roots;   /* it has an estimate of 1 / sqrt(x) that is good to 14 bits */
    bool has_no_cache;      /* and no vectors, so a transposed copy would only take memory */
    bool compiles_slowly; /* so one size of register tile serves all rows if it can, and long epilogues take one vector
                           */
    int group_size, local_bytes; /* on a GPU, the most that a work-group may use */
    int cores;                   /* to plan for, or compute units; on a CPU it never changes a result's bits */
    CpuCosts costs;
    GpuCosts gpu;
    SweepCosts sweeps;
    const Tuning *tuning; /* on a GPU, or NULL */
} Target;

/* A work-group has none, but for the strips of vast tensors, which may take so many bytes of its local memory. */
static inline bool target_has_scratch(const Target *target) { return !nnc_is_opencl(target->kind); }
static inline int target_strip_bytes(const Target *target) { return target->local_bytes / 4 * 3; }

/* The best instruction set of this machine. */
Target target_host(void);
/* `platform` is a name for platform_find, and `cpu` is an instruction set's name or "native". */
bool target_find(const char *platform, const char *cpu, Target *target, Error *error);
/* All the instruction sets of a platform, best first. Returns how many, or 0 after an error. */
enum { MOST_INSTRUCTION_SETS = 3 };
int target_list(const char *platform, Target sets[MOST_INSTRUCTION_SETS], Error *error);
bool target_runs_here(const Target *target);

/* For an OpenCL device of this kind, with its CL_DEVICE_MAX_WORK_GROUP_SIZE, CL_DEVICE_LOCAL_MEM_SIZE and
   CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT. A limit of 0 stands for an unknown device, and picks what ordinary ones have. */
Target target_opencl(nnc_plan_kind kind, int64_t group_size, int64_t local_bytes, int lanes);

#endif
