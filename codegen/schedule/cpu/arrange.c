/* Arranges each kernel in turn, and then splits the long sums of a step that is worth sharing among threads. */
#include "codegen/schedule/cpu/arrange.h"

#include "codegen/schedule/scheduler.h"

static void split(Arranger *r, Kernel *kernel, const Shape *chunk) {
    Kernel *combine = schedule_split_reduction(r->schedule, kernel, chunk);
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
    schedule->serial = cycles < target->costs.serial_cycles;
    Shape chunk;
    for (int k = 0; k < fused && !schedule->serial; k++)
        if (choose_chunk(schedule->kernels.items[k], target, &chunk)) split(&r, schedule->kernels.items[k], &chunk);
}

const Scheduler cpu_scheduler = {.pads_operands = true,
                                 .arrange = cpu_arrange,
                                 .costs = cpu_costs,
                                 .cut_within = cpu_cut_into_blocks,
                                 .finish = cpu_choose_streams};
