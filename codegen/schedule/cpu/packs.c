/* Copies of a product's factors in the layouts that it wants, shared among the kernels that want the same. */
#include "codegen/schedule/cpu/arrange.h"

#include "codegen/schedule/tree/shrinkage.h"

#include <stdlib.h>

enum { PAGE_ELEMENTS = 1024 };

const Kernel *find_pack(const Arranger *r, const Access *load, int axis) {
    EACH (pack, r->packs[load->tensor->id]) {
        const Layout *layout = kernel_last_store(*pack)->tensor->layout;
        if (layout->inner != coordinate_along(load, axis) || !copy_covers(*pack, load)) continue;
        int start = (*pack)->accesses.items[0]->at[layout->inner].offset;
        if (!layout->block || (start % r->target->lanes == 0 && suits_blocks(load, axis, r->target))) return *pack;
    }
    return NULL;
}

Kernel *pack_operand(Arranger *r, Access *load, int axis) {
    const Kernel *known = find_pack(r, load, axis);
    if (known) {
        schedule_share_copy(r->schedule, load, known);
        return NULL;
    }
    KernelList *packs = &r->packs[load->tensor->id];
    Kernel *pack = schedule_copy_operand(r->schedule, load);
    PUSH(r->schedule->arena, *packs, pack);
    lay_out_for(load, axis, axis < load->kernel->rank, r->target);
    return pack;
}

static bool is_along_a_panel(const Access *access, const Target *target) {
    int axis = access->kernel->vector_axis;
    return axis != NO_AXIS && coordinate_along(access, axis) == access->tensor->layout->inner &&
           suits_blocks(access, axis, target);
}

void store_in_panels(const Arranger *r, Access *load) {
    const Tensor *tensor = load->tensor;
    bool can = tensor->storage == STORAGE_TEMPORARY && !tensor->strips && r->loads[tensor->id] == 1 &&
               !load->kernel->recurrence && is_along_a_panel(load, r->target);
    if (shrinking_axes(load->kernel) & reduced_axes(load->kernel)) return;
    EACH (store, load->after) can &= is_along_a_panel(*store, r->target) && (*store)->index == NO_TERM;
    if (can) lay_out_for(load, load->kernel->vector_axis, true, r->target);
}

/* The shared factor wants panels, and the broadcast one rows along the sum that do not crowd into the same sets of the
   cache. */
int axis_to_repack(const Access *load, bool is_shared, const Target *target) {
    const Kernel *kernel = load->kernel;
    const CpuCosts *cpu = &target->costs;
    if (kernel_strips(kernel) && kernel_strips(kernel)->tensor->strips->in_turn)
        return NO_AXIS; /* its blocks are small */
    int last = kernel->loops.rank - 1, axis = is_shared ? kernel->vector_axis : last;
    int64_t depth = positions_on(&kernel->loops, reduced_axes(kernel)), reuses = access_reuses(load, &kernel->loops);
    bool overlaps = access_elements(load, &kernel->loops) * reuses < shape_elements(&kernel->loops);
    if (depth < cpu->repacked_depth || reuses < cpu->repacked_reuses || overlaps || load->mask != NO_TERM ||
        load->tensor->strips || coordinate_along(load, axis) == NO_AXIS || kernel->loops.dims[axis] < target->lanes)
        return NO_AXIS;
    Addressing addressing = access_addressing(load);
    if (is_shared)
        return !addressing.block && llabs(addressing.steps[last]) > 2L * panel_width(target) ? axis : NO_AXIS;
    if (access_uses_axis(load, kernel->vector_axis)) return NO_AXIS;
    bool crowds = load->tensor->layout->row_align == 1 && addressing.steps[kernel->row_axis] % PAGE_ELEMENTS == 0;
    bool is_strided = true;
    for (int a = kernel->rank; a <= last; a++)
        is_strided &= !addressing.blocked.scale[a] && llabs(addressing.steps[a]) > panel_width(target);
    return crowds || is_strided ? axis : NO_AXIS;
}
