#include "codegen/schedule/tree/access.h"

#include "ir/support/integers.h"

#include <string.h>

bool access_uses_axis(const Access *access, int axis) {
    for (int d = 0; d < access->tensor->shape.rank; d++)
        if (access->at[d].scale[axis]) return true;
    return false;
}

bool same_elements(const Access *a, const Access *b) {
    return a->tensor == b->tensor && memcmp(a->at, b->at, (size_t)a->tensor->shape.rank * sizeof *a->at) == 0;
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

int64_t access_reuses(const Access *access, const Shape *box) {
    int64_t reuses = 1;
    for (int a = 0; a < access->kernel->rank; a++) reuses *= access_uses_axis(access, a) ? 1 : box->dims[a];
    return reuses;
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
    Slicing x, y;
    return access_slicing(a, a_axis, &x) && access_slicing(b, b_axis, &y) && x.axis == y.axis && x.start == y.start &&
           x.length == y.length;
}

bool sliced_alike(const Access *a, const Access *b) {
    int count = parallel_cuts(a->kernel);
    bool alike = count == parallel_cuts(b->kernel);
    for (int c = 0; c < count && alike; c++) {
        Cut x = a->kernel->cuts.items[c], y = b->kernel->cuts.items[c];
        alike = same_slicing(a, x.axis, b, y.axis) &&
                (int64_t)x.size * b->kernel->loops.dims[y.axis] == (int64_t)y.size * a->kernel->loops.dims[x.axis];
    }
    return alike;
}

/* Chunks are numbered in row-major order. */
static void add_chunk_steps(const Kernel *kernel, int64_t step, Addressing *addressing) {
    for (int a = kernel->loops.rank - 1; a >= kernel->rank; a--) {
        int64_t chunks = ceil_div(kernel->loops.dims[a], kernel->chunk.dims[a]);
        if (chunks > 1) addressing->chunk_steps[a] = step;
        step *= chunks;
    }
}

Addressing access_addressing(const Access *access) {
    const Tensor *tensor = access->tensor;
    const Layout *layout = tensor->layout;
    Addressing addressing = {0};
    for (int loop = 0; loop < MAX_PARALLEL_LOOPS; loop++) addressing.tile_steps[loop] = -tensor->tile_steps[loop];
    if (access_stores(access) && !access->is_peak) add_chunk_steps(access->kernel, layout->strides[0], &addressing);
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
