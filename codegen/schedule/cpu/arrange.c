/* Arranges each kernel in turn, and then splits the long sums of a step that is worth sharing among threads. */
#include "codegen/schedule/cpu/arrange.h"

#include "codegen/schedule/fuse/fuse.h"
#include "codegen/schedule/scheduler.h"
#include "codegen/schedule/tree/shrinkage.h"

static void split(Arranger *r, Kernel *kernel, const Shape *chunk) {
    Kernel *combine = schedule_split_reduction(r->schedule, kernel, chunk);
    lay_out_results(kernel, r->target);
    form_kernel(r, combine);
    if (kernel_strips(kernel)) form_kernel(r, schedule_accumulate(r->schedule, kernel));
}

/* Such a kernel should have no say in the layout. */
static bool fills_a_border(const Kernel *kernel) {
    return kernel->terms.count == 1 && kernel->terms.items[0].kind == TERM_CONSTANT &&
           2 * kernel_results(kernel) <= shape_elements(&kernel_last_store(kernel)->tensor->shape);
}

/* Whether much of the step is in products whose panels lie along the rows. */
static bool has_rigid_rows(const Schedule *schedule, const Target *target) {
    double cycles = 0;
    EACH (member, schedule->kernels) {
        const Kernel *kernel = *member;
        int axis = kernel->vector_axis;
        if (is_outer_product(kernel) && kernel->shrinkage.steps[axis] && !can_spread(kernel, axis))
            cycles += compute_cycles(kernel, &kernel->loops, 0, target) * (double)recurrence_rounds(kernel->recurrence);
    }
    return cycles > target->costs.rigid_share * schedule->cycles;
}

void cpu_arrange(Schedule *schedule, const Target *target) {
    int tensors = schedule->tensors.count, fused = schedule->kernels.count;
    Arranger r = {schedule,
                  target,
                  tensors,
                  NEW(schedule->arena, KernelList, tensors),
                  NEW(schedule->arena, int, tensors),
                  NEW(schedule->arena, unsigned, tensors)};
    EACH (kernel, schedule->kernels)
        EACH (access, (*kernel)->accesses) r.loads[(*access)->tensor->id] += !access_stores(*access);
    lay_out_variables(schedule, target);
    find_favoured_coordinates(&r);
    for (int late = 0; late < 2; late++)
        for (int k = 0; k < fused; k++) {
            Kernel *kernel = schedule->kernels.items[k];
            if (fills_a_border(kernel) != late) continue;
            form_kernel(&r, kernel);
            lay_out_results(kernel, target);
        }

    EACH (kernel, schedule->kernels)
        schedule->cycles +=
            compute_cycles(*kernel, &(*kernel)->loops, 0, target) * (double)recurrence_rounds((*kernel)->recurrence);
    schedule->serial = schedule->cycles < target->costs.serial_cycles;
    Shape chunk;
    bool is_rigid = has_rigid_rows(schedule, target);
    for (int k = 0; k < fused && !schedule->serial; k++) {
        Kernel *kernel = schedule->kernels.items[k];
        if (!choose_chunk(kernel, target, &chunk)) continue;
        split(&r, kernel, &chunk);
        kernel->shrinkage.is_rigid = is_rigid;
    }
}

static void steer_caches(Schedule *schedule, const Target *target) {
    cpu_choose_streams(schedule, target);
    cpu_plan_fetches(schedule, target);
}

const Scheduler cpu_scheduler = {.prepare = graph_prepare_for_cpu,
                                 .arrange = cpu_arrange,
                                 .costs = cpu_costs,
                                 .cut_within = cpu_cut_into_blocks,
                                 .finish = steer_caches};
