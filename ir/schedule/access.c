/* What the affine coordinates of a load or a store imply. */
#include "ir/schedule/schedule.h"

#include "ir/support/integers.h"

bool access_uses_axis(const Access *access, int axis) {
    for (int d = 0; d < access->tensor->shape.rank; d++)
        if (access->at[d].scale[axis]) return true;
    return false;
}

bool access_follows_reduction(const Access *access) {
    const Kernel *kernel = access->kernel;
    if (kernel->kind != KERNEL_REDUCE) return false;
    if (access_stores(access)) return true;
    EACH (term, kernel->terms)
        if (term->kind == TERM_LOAD && kernel->accesses.items[(int)term->number] == access)
            return term->after_reduction;
    return false;
}

int64_t access_elements(const Access *access) {
    const Shape *loops = &access->kernel->loops;
    int64_t whole = shape_elements(&access->tensor->shape), points = 1;
    for (int a = 0; a < loops->rank && points < whole; a++)
        if (access->index != NO_TERM || access_uses_axis(access, a)) points *= loops->dims[a];
    return min_of(points, whole);
}

bool access_slicing(const Access *access, int loop_axis, Slicing *slicing) {
    const Shape *loops = &access->kernel->loops;
    for (int d = 0; d < access->tensor->shape.rank; d++) {
        Affine others = access->at[d];
        int64_t scale = others.scale[loop_axis];
        if (scale <= 0 || (access->index != NO_TERM && others.scale[INDEX_AXIS])) continue;
        others.scale[loop_axis] = 0;
        Range range = affine_range(&others, loops);
        if (range.low < 0 || range.low / scale != range.high / scale) continue;
        *slicing = (Slicing){d, range.low / scale * scale, scale * loops->dims[loop_axis]};
        return true;
    }
    return false;
}

Addressing access_addressing(const Access *access) {
    const Tensor *tensor = access->tensor;
    const Layout *layout = tensor->layout;
    Addressing addressing = {.tile_step = -tensor->tile_step};
    if (access->kernel->partial && access_stores(access)) addressing.tile_step += layout->strides[0];
    for (int d = 0; d < tensor->shape.rank; d++) {
        const Affine *at = &access->at[d];
        if (layout->block && d == layout->inner) {
            addressing.blocked = *at;
            addressing.block = layout->block;
            addressing.block_stride = layout->block_stride;
            continue;
        }
        addressing.start += at->offset * layout->strides[d];
        for (int a = 0; a < MAX_AXES; a++) addressing.steps[a] += at->scale[a] * layout->strides[d];
    }
    return addressing;
}
