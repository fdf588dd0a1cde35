#include "codegen/schedule/tree/shrinkage.h"

AxisSet shrinking_axes(const Kernel *kernel) {
    AxisSet axes = 0;
    for (int a = 0; a < kernel->loops.rank; a++)
        if (kernel->shrinkage.steps[a]) axes |= axis_set(a);
    return axes;
}

bool follows_loops_alone(const Access *access, int coordinate) {
    for (int a = access->kernel->loops.rank; a < MAX_AXES; a++)
        if (access->at[coordinate].scale[a]) return false;
    return true;
}

int coordinate_shrink(const Access *access, int coordinate) {
    const Affine *at = &access->at[coordinate];
    int shrink = 0;
    for (int a = 0; a < access->kernel->loops.rank; a++)
        if (at->scale[a] > 0) shrink += at->scale[a] * access->kernel->shrinkage.steps[a];
    return shrink;
}

/* Panels, and the squares of a transposition, lie on a grid of their own. */
bool can_spread(const Kernel *kernel, int axis) {
    int step = kernel->shrinkage.steps[axis];
    if (!step || kernel->shrinkage.is_rigid || kernel->loops.dims[axis] != (int64_t)step * kernel->shrinkage.rows ||
        kernel->chunk.dims[axis] % step)
        return false;
    EACH (access, kernel->accesses)
        if (access_addressing(*access).blocked.scale[axis]) return false;
    return kernel->kind != KERNEL_MAP || kernel->row_axis == NO_AXIS ||
           (axis != kernel->row_axis && axis != kernel->vector_axis);
}
