/* A tensor that is indexed is row-major. A weight is laid out for the first contraction that reads it, and a temporary
 * for the kernel that writes it. */
#include "codegen/schedule/cpu/arrange.h"

/* Best is a wide axis of the results that the other operand lacks, then any wide one, then a reduced one. */
static int weight_axis(const Access *weight, const Access *other, const Target *target) {
    const Kernel *kernel = weight->kernel;
    int best = NO_AXIS;
    int64_t best_score = 0;
    for (int a = 0; a < kernel->loops.rank; a++) {
        if (coordinate_along(weight, a) == NO_AXIS) continue;
        int64_t extent = kernel->loops.dims[a];
        int64_t rank = a < kernel->rank && 2 * extent >= target->lanes ? 2 - access_uses_axis(other, a) : 0;
        if ((rank << 32) + extent < best_score) continue;
        best_score = (rank << 32) + extent;
        best = a;
    }
    return best;
}

/* The one that a product's innermost loop runs through. The rows stay outermost, since tiles share them out. */
static int coordinate_summed_first(const Access *factor) {
    const Kernel *kernel = factor->kernel;
    int axis = innermost_axis(kernel->loops.dims, reduced_axes(kernel));
    return axis == NO_AXIS || kernel->shrinkage.steps[axis] ? NO_AXIS : coordinate_along(factor, axis);
}

void lay_out_for(Access *access, int axis, bool blocked, const Target *target) {
    const Shape *shape = &access->tensor->shape;
    int inner = axis == NO_AXIS ? NO_AXIS : coordinate_along(access, axis);
    int block = inner != NO_AXIS && blocked && suits_blocks(access, axis, target) ? panel_width(target) : 0;
    int extent = extent_of(&access->kernel->loops, axis);
    if (block > extent && !is_variable(access) && extent >= target->lanes && block % extent == 0)
        block = extent; /* so that one head's panel does not interleave with the next one's */
    int next = block ? coordinate_summed_first(access) : NO_AXIS;
    if (inner == NO_AXIS) inner = shape->rank - 1;
    *access->tensor->layout = layout_new(shape, inner, next == NO_AXIS ? inner : next, block, target->lanes);
}

void lay_out_variables(const Schedule *schedule, const Target *target) {
    EACH (kernel, schedule->kernels)
        EACH (access, (*kernel)->accesses)
            if (!(*access)->tensor->layout->chosen && (*access)->index != NO_TERM)
                *(*access)->tensor->layout = layout_dense(&(*access)->tensor->shape);
    EACH (kernel, schedule->kernels)
        for (int k = 0; k < 2 && kernel_is_contraction(*kernel); k++) {
            Access *weight = kernel_factor(*kernel, k);
            if (!is_variable(weight) || weight->tensor->layout->chosen) continue;
            int axis = weight_axis(weight, kernel_factor(*kernel, !k), target);
            lay_out_for(weight, axis, axis < (*kernel)->rank, target);
        }
    EACH (tensor, schedule->tensors)
        if ((*tensor)->storage == STORAGE_VARIABLE && !(*tensor)->layout->chosen)
            *(*tensor)->layout = layout_dense(&(*tensor)->shape);
}

void lay_out_results(const Kernel *kernel, const Target *target) {
    int axis = kernel->vector_axis < kernel->rank ? kernel->vector_axis : kernel->row_axis;
    EACH (access, kernel->accesses)
        if (!(*access)->tensor->layout->chosen) lay_out_for(*access, axis, false, target);
}
