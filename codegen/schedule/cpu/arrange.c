/* Arranges each kernel in turn, and then splits the long sums of a step that is worth sharing among threads. */
#include "codegen/schedule/cpu/arrange.h"

#include <stdlib.h>

enum {
    SERIAL_CYCLES = 150000,  /* a step that is shorter gains nothing from a second thread */
    OPERANDS_PER_RESULT = 4, /* with fewer, the partial results would be more to move than the operands */
};

/* Whether the first reduced axis lies further apart in memory than the kept ones, as rows do. */
static bool reduces_outermost(const Access *load) {
    const Kernel *kernel = load->kernel;
    Addressing addressing = access_addressing(load);
    for (int a = 0; a < kernel->rank; a++)
        if (addressing.steps[kernel->rank] && llabs(addressing.steps[a]) > llabs(addressing.steps[kernel->rank]))
            return false;
    return true;
}

/* A sum over rows with few results is split, so that each tile adds up its own rows while they are in its cache. */
static bool should_split(const Kernel *kernel) {
    if (kernel->kind != KERNEL_REDUCE || kernel->rank == kernel->loops.rank) return false;
    int64_t results = kernel_results(kernel), operands = 0;
    if (results == 1) return true;
    bool outermost = true;
    EACH (access, kernel->accesses) {
        if (access_follows_reduction(*access)) continue;
        operands += access_elements(*access, &kernel->loops);
        outermost &= reduces_outermost(*access);
    }
    return outermost && shape_elements(&kernel->loops) >= LONG_SUM * results &&
           operands >= OPERANDS_PER_RESULT * results;
}

static void split(Arranger *r, Kernel *kernel) {
    Kernel *combine = schedule_split_reduction(r->schedule, kernel, NO_AXIS);
    lay_out_results(kernel, r->target);
    form_kernel(r, combine);
}

void cpu_arrange(Schedule *schedule, const Target *target) {
    Arranger r = {schedule, target, NEW(schedule->arena, KernelList, schedule->tensors.count)};
    lay_out_variables(schedule, target);
    int fused = schedule->kernels.count;
    for (int k = 0; k < fused; k++) {
        form_kernel(&r, schedule->kernels.items[k]);
        lay_out_results(schedule->kernels.items[k], target);
    }

    double cycles = 0;
    EACH (kernel, schedule->kernels) cycles += compute_cycles(*kernel, &(*kernel)->loops, 0, target);
    schedule->serial = cycles < SERIAL_CYCLES;
    for (int k = 0; k < fused && !schedule->serial; k++)
        if (should_split(schedule->kernels.items[k])) split(&r, schedule->kernels.items[k]);
}
