/* Finds the axes that vectors had best run along. A weight's innermost axis is one, and so is every axis that walks
   through the same coordinate of some tensor. That is how images come to lie channels last from end to end. */
#include "codegen/schedule/cpu/arrange.h"

AxisSet favoured_axes(const Arranger *r, const Kernel *kernel) {
    AxisSet axes = 0;
    EACH (access, kernel->accesses) {
        const Tensor *tensor = (*access)->tensor;
        unsigned coordinates = tensor->id < r->fused_tensors ? r->favoured[tensor->id] : 0;
        for (int a = 0; a < kernel->loops.rank && coordinates; a++) {
            int d = coordinate_along(*access, a);
            if (d != NO_AXIS && coordinates >> d & 1) axes |= axis_set(a);
        }
    }
    return axes;
}

/* Returns whether it learnt anything. */
static bool pass_favour_on(Arranger *r, const Kernel *kernel) {
    AxisSet axes = favoured_axes(r, kernel);
    bool learnt = false;
    EACH (access, kernel->accesses) {
        const Tensor *tensor = (*access)->tensor;
        if (tensor->storage != STORAGE_TEMPORARY || r->favoured[tensor->id]) continue;
        for (int a = 0; a < kernel->loops.rank; a++) {
            int d = axes & axis_set(a) ? coordinate_along(*access, a) : NO_AXIS;
            if (d != NO_AXIS && 2 * kernel->loops.dims[a] >= r->target->lanes) r->favoured[tensor->id] |= 1U << d;
        }
        learnt |= r->favoured[tensor->id] != 0;
    }
    return learnt;
}

void find_favoured_coordinates(Arranger *r) {
    enum { MOST_SWEEPS = 3 };
    const KernelList *kernels = &r->schedule->kernels;
    EACH (tensor, r->schedule->tensors)
        if ((*tensor)->storage == STORAGE_VARIABLE && (*tensor)->layout->row_align > 1)
            r->favoured[(*tensor)->id] = 1U << (*tensor)->layout->inner;
    bool learnt = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && learnt; sweep++) {
        learnt = false;
        for (int k = 0; k < kernels->count; k++) learnt |= pass_favour_on(r, kernels->items[k]);
        for (int k = kernels->count - 1; k >= 0; k--) learnt |= pass_favour_on(r, kernels->items[k]);
    }
}
