/* What the affine coordinates of a load or a store imply. */
#include "codegen/schedule/tree/schedule.h"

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

int64_t access_elements(const Access *access, const Shape *box) {
    const Shape *shape = &access->tensor->shape;
    int64_t elements = 1;
    for (int d = 0; d < shape->rank; d++) {
        bool indexed = access->index != NO_TERM && access->at[d].scale[INDEX_AXIS];
        double points = 1;
        for (int a = 0; a < box->rank; a++)
            if (indexed ? !access_uses_axis(access, a) : access->at[d].scale[a]) points *= box->dims[a];
        Range range = affine_range(&access->at[d], box);
        int64_t span = indexed ? shape->dims[d] : min_of(range.high - range.low + 1, shape->dims[d]);
        elements *= points < (double)span ? (int64_t)points : span;
    }
    return elements;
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

bool same_slicing(const Access *a, int a_axis, const Access *b, int b_axis) {
    if (a->kernel->kind == KERNEL_EXCHANGE || b->kernel->kind == KERNEL_EXCHANGE) return false;
    if (a_axis == NO_AXIS || b_axis == NO_AXIS) return a_axis == b_axis;
    Slicing x, y;
    return access_slicing(a, a_axis, &x) && access_slicing(b, b_axis, &y) && x.axis == y.axis && x.start == y.start &&
           x.length == y.length;
}

Addressing access_addressing(const Access *access) {
    const Tensor *tensor = access->tensor;
    const Layout *layout = tensor->layout;
    Addressing addressing = {.tile_step = -tensor->tile_step};
    if (access->kernel->combine && access_stores(access)) addressing.tile_step += layout->strides[0];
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
