/* The shapes of vectors and register tiles, and how accesses fit them. */
#include "codegen/schedule/cpu/cpu.h"

#include "ir/support/integers.h"

int panel_width(const Target *target) { return target->lanes * target->registers / 8; }

/* One register holds each vector of the panel's row, and two the broadcast values. */
int tile_rows(const Target *target, int vectors) {
    return (int)min_of(max_of((target->registers - vectors - 2) / vectors, 1), MAX_TILE_ROWS);
}

int lanes_for(const Target *target, int extent) {
    int lanes = target->lanes;
    while (lanes > 1 && lanes / 2 >= extent) lanes /= 2;
    return lanes;
}

/* A short last axis would make the loop end too often, so the longest takes its place. */
int innermost_axis(const int *sizes, AxisSet axes) {
    enum { SHORT_LOOP = 12 };
    int longest = NO_AXIS;
    for (int a = 0; a < MAX_AXES; a++)
        if (axes >> a & 1 && (longest == NO_AXIS || sizes[a] >= sizes[longest])) longest = a;
    return axes && sizes[last_axis(axes)] < SHORT_LOOP ? longest : last_axis(axes);
}

int coordinate_along(const Access *access, int axis) {
    int found = NO_AXIS;
    for (int d = 0; d < access->tensor->shape.rank; d++) {
        if (!access->at[d].scale[axis]) continue;
        if (access->at[d].scale[axis] != 1 || found != NO_AXIS) return NO_AXIS;
        found = d;
    }
    return found;
}

bool suits_blocks(const Access *access, int axis, const Target *target) {
    const Affine *at = &access->at[coordinate_along(access, axis)];
    for (int a = 0; a < MAX_AXES; a++)
        if (a != axis && at->scale[a] % target->lanes) return false;
    return at->offset >= 0 && at->offset % target->lanes == 0;
}

Walk access_walk(const Access *access, int axis, const Target *target) {
    if (axis == NO_AXIS) return WALK_NONE;
    if (access->index != NO_TERM && access->kernel->terms.items[access->index].axes >> axis & 1) return WALK_SCATTERED;
    if (!access_uses_axis(access, axis)) return WALK_NONE;
    const Layout *layout = access->tensor->layout;
    int d = coordinate_along(access, axis);
    if (d == NO_AXIS) return WALK_SCATTERED;
    if (!layout->chosen) return WALK_CONTIGUOUS;
    bool contiguous =
        layout->block ? d == layout->inner && suits_blocks(access, axis, target) : layout->strides[d] == 1;
    return contiguous ? WALK_CONTIGUOUS : WALK_SCATTERED;
}

bool is_transposition(const Kernel *kernel) { return kernel->kind == KERNEL_MAP && kernel->row_axis != NO_AXIS; }

bool is_outer_product(const Kernel *kernel) {
    return kernel_is_contraction(kernel) && kernel->vector_axis < kernel->rank && kernel->row_axis != NO_AXIS;
}

int shared_factor(const Kernel *kernel) {
    const Access *first = kernel_factor(kernel, 0);
    return !access_uses_axis(first, kernel->vector_axis) || access_uses_axis(first, kernel->row_axis);
}

AxisSet rows_of_product(const Kernel *kernel) {
    AxisSet rows = 0;
    for (int a = 0; a < kernel->rank; a++)
        if (!access_uses_axis(kernel_factor(kernel, shared_factor(kernel)), a)) rows |= axis_set(a);
    return rows;
}

Shape inner_box(const Shape *box, const int *order, int count, int64_t most) {
    Shape inner = *box;
    int64_t inside = 1;
    for (int i = count - 1; i >= 0; i--) {
        int64_t extent = box->dims[order[i]], pieces = (extent * inside + most / 2) / most;
        int64_t length = ceil_div(extent, min_of(max_of(pieces, 1), extent));
        inner.dims[order[i]] =
            (int)min_of(length > 8 * LINE_ELEMENTS ? round_up(length, LINE_ELEMENTS) : length, extent);
        inside = pieces > 1 ? most : inside * extent;
    }
    return inner;
}

static bool carries_on(const Access *access, int axis, int outer, int width) {
    if (access->index != NO_TERM || access->mask != NO_TERM) return false;
    if (!access->tensor->layout->chosen)
        return coordinate_along(access, outer) + 1 == coordinate_along(access, axis) || !access->tensor->shape.rank ||
               access->is_peak;
    Addressing addressing = access_addressing(access);
    return !addressing.block && addressing.steps[outer] == width * addressing.steps[axis];
}

int joined_axis(const Kernel *kernel, const Target *target) {
    int axis = kernel->vector_axis, outer = axis - 1, width = extent_of(&kernel->loops, axis);
    if (outer < 0 || axis >= kernel->rank || 2 * width > target->lanes || kernel->row_axis != NO_AXIS ||
        kernel_is_contraction(kernel) || kernel->shrinkage.steps[axis] || kernel->band.count)
        return NO_AXIS;
    EACH (cut, kernel->cuts)
        if (cut->axis == axis) return NO_AXIS;
    EACH (term, kernel->terms)
        if (term->kind == TERM_POSITION) return NO_AXIS;
    EACH (access, kernel->accesses)
        if (!carries_on(*access, axis, outer, width)) return NO_AXIS;
    return outer;
}

bool lies_along_the_sum(const Kernel *kernel) {
    const Access *broadcast = kernel_factor(kernel, !shared_factor(kernel));
    Addressing addressing = access_addressing(broadcast);
    for (int a = kernel->rank; a < kernel->loops.rank; a++)
        if (addressing.steps[a] + addressing.blocked.scale[a] == 1) return true;
    return false;
}

bool widens_in_panels(const Access *load, const Target *target) {
    const Kernel *kernel = load->kernel;
    return access_is_encoded(load) && target_has_scratch(target) && is_outer_product(kernel) &&
           load == kernel_factor(kernel, shared_factor(kernel));
}

int axis_across_words(const Kernel *kernel, const Target *target) {
    const Access *factor = kernel_factor(kernel, shared_factor(kernel));
    if (access_walk(factor, kernel->vector_axis, target) == WALK_CONTIGUOUS) return NO_AXIS;
    for (int a = kernel->rank; a < kernel->loops.rank; a++)
        if (access_walk(factor, a, target) == WALK_CONTIGUOUS) return a;
    return NO_AXIS;
}
