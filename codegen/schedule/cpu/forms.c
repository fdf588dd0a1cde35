/* Tries each way to vectorise a kernel. An operand that lies the wrong way gets a packed copy, if that pays. */
#include "codegen/schedule/cpu/arrange.h"

#include <math.h>
#include <stdlib.h>

enum { PAGE_ELEMENTS = 1024 };
static const double UNUSUAL_AXIS = 1.25;  /* its result would lie across what later kernels probably want */
static const double UNUSUAL_MAP_AXIS = 4; /* more, since the kernel itself costs little */

static const Kernel *find_pack(const Arranger *r, const Access *load, int axis) {
    EACH (pack, r->packs[load->tensor->id]) {
        const Layout *layout = kernel_last_store(*pack)->tensor->layout;
        if (layout->inner != coordinate_along(load, axis) || !copy_covers(*pack, load)) continue;
        int start = (*pack)->accesses.items[0]->at[layout->inner].offset;
        if (!layout->block || (start % r->target->lanes == 0 && suits_blocks(load, axis, r->target))) return *pack;
    }
    return NULL;
}

typedef struct {
    int vector_axis, row_axis;
    unsigned packed;
    double cycles;
} Form;

static bool can_be_row_axis(const Kernel *kernel, int axis, const Target *target) {
    if (axis == NO_AXIS) return true;
    if (axis == kernel->vector_axis) return false;
    if (kernel->kind == KERNEL_MAP) {
        const Access *load = kernel->accesses.items[0];
        return kernel->terms.count == 1 && kernel->accesses.count == 2 && !access_stores(load) &&
               access_walk(load, axis, target) == WALK_CONTIGUOUS &&
               access_walk(load, kernel->vector_axis, target) == WALK_SCATTERED;
    }
    if (kernel->vector_axis >= kernel->rank) return true;
    if (!kernel_is_contraction(kernel)) return false;
    for (int k = 0; k < 2; k++) {
        const Access *operand = kernel->accesses.items[k];
        if (access_uses_axis(operand, kernel->vector_axis) && !access_uses_axis(operand, axis)) return true;
    }
    return false;
}

/* The axis of a weight, or else a favoured one, or else the one that makes the results row-major. */
static bool is_usual_axis(const Kernel *kernel, int axis, AxisSet favoured) {
    const Access *store = kernel_last_store(kernel);
    if (axis == NO_AXIS || store->tensor->layout->chosen) return true;
    if (!kernel_is_contraction(kernel)) return !(favoured & kept_axes(kernel)) || favoured & axis_set(axis);
    for (int k = 0; k < 2; k++) {
        const Access *operand = kernel->accesses.items[k];
        const Layout *layout = operand->tensor->layout;
        if (is_variable(operand) && layout->row_align > 1) return access_uses_axis(operand, axis);
    }
    return favoured & kept_axes(kernel) ? favoured & axis_set(axis) : axis == kernel->rank - 1;
}

static Form try_form(const Arranger *r, Kernel *kernel, AxisSet favoured) {
    int axis = kernel->vector_axis;
    Form form = {axis, kernel->row_axis, 0, compute_cycles(kernel, &kernel->loops, 0, r->target)};
    double packing = 0;
    for (int k = 0; k < 2 && kernel_is_contraction(kernel); k++) {
        const Access *load = kernel->accesses.items[k];
        if (access_walk(load, axis, r->target) != WALK_SCATTERED || load->mask != NO_TERM ||
            coordinate_along(load, axis) == NO_AXIS)
            continue;
        double copy = find_pack(r, load, axis)
                          ? 0
                          : r->target->costs.packed_element * (double)access_elements(load, &kernel->loops);
        double cycles = packing + copy + compute_cycles(kernel, &kernel->loops, form.packed | 1U << k, r->target);
        if (cycles >= form.cycles) continue;
        packing += copy;
        form.packed |= 1U << k;
        form.cycles = cycles;
    }
    if (!is_usual_axis(kernel, axis < kernel->rank ? axis : kernel->row_axis, favoured))
        form.cycles *= kernel_is_contraction(kernel) ? UNUSUAL_AXIS : UNUSUAL_MAP_AXIS;
    if (kernel->row_axis == 0 && kernel->rank > 2) form.cycles *= UNUSUAL_AXIS; /* tiles will probably cut it short */
    return form;
}

static Form choose_form(const Arranger *r, Kernel *kernel) {
    Form best = {NO_AXIS, NO_AXIS, 0, INFINITY};
    AxisSet favoured = favoured_axes(r, kernel);
    int axes = kernel->kind == KERNEL_REDUCE ? kernel->loops.rank : kernel->rank;
    for (kernel->vector_axis = 0; kernel->vector_axis < axes; kernel->vector_axis++)
        for (kernel->row_axis = NO_AXIS; kernel->row_axis < kernel->rank; kernel->row_axis++) {
            if (!can_be_row_axis(kernel, kernel->row_axis, r->target)) continue;
            Form form = try_form(r, kernel, favoured);
            if (form.cycles <= best.cycles * 1.02) best = form; /* later axes are nearer in memory */
        }
    kernel->vector_axis = best.vector_axis;
    kernel->row_axis = best.row_axis;
    return best;
}

static void pack_operand(Arranger *r, Access *load, int axis) {
    const Kernel *known = find_pack(r, load, axis);
    if (known) {
        schedule_share_copy(r->schedule, load, known);
        return;
    }
    KernelList *packs = &r->packs[load->tensor->id];
    Kernel *pack = schedule_copy_operand(r->schedule, load);
    PUSH(r->schedule->arena, *packs, pack);
    lay_out_for(load, axis, axis < load->kernel->rank, r->target);
    choose_form(r, pack);
}

static int64_t reuses_of(const Access *load) {
    const Kernel *kernel = load->kernel;
    int64_t reuses = 1;
    for (int a = 0; a < kernel->rank; a++) reuses *= access_uses_axis(load, a) ? 1 : kernel->loops.dims[a];
    return reuses;
}

/* A factor that a deep product goes over many times pays for a copy in the order that it is read: the shared one in
   panels, and the broadcast one along the sum, in rows that do not crowd into the same sets of the cache. Returns the
   axis to lay it along, or NO_AXIS. */
static int axis_to_repack(const Access *load, bool is_shared, const Target *target) {
    const Kernel *kernel = load->kernel;
    const CpuCosts *cpu = &target->costs;
    int last = kernel->loops.rank - 1, axis = is_shared ? kernel->vector_axis : last;
    int64_t depth = shape_elements(&kernel->loops) / kernel_results(kernel), reuses = reuses_of(load);
    bool overlaps = access_elements(load, &kernel->loops) * reuses < shape_elements(&kernel->loops);
    if (depth < cpu->repacked_depth || reuses < cpu->repacked_reuses || overlaps || load->mask != NO_TERM ||
        coordinate_along(load, axis) == NO_AXIS || kernel->loops.dims[axis] < target->lanes)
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

void form_kernel(Arranger *r, Kernel *kernel) {
    Form form = choose_form(r, kernel);
    for (int k = 0; k < 2 && kernel_is_contraction(kernel); k++) {
        Access *load = kernel_factor(kernel, k);
        int axis = form.packed >> k & 1 ? form.vector_axis : NO_AXIS;
        if (axis == NO_AXIS && is_outer_product(kernel))
            axis = axis_to_repack(load, k == shared_factor(kernel), r->target);
        if (axis != NO_AXIS) pack_operand(r, load, axis);
    }
}
