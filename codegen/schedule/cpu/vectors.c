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
