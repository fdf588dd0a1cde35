/* Tries each way to vectorise a kernel. An operand that lies the wrong way gets a packed copy, if that pays. */
#include "codegen/schedule/cpu/arrange.h"

#include <math.h>

enum { MANY_COLUMNS = 960, LONG_SUM = 256, PAGE_ELEMENTS = 1024 };
static const double UNUSUAL_AXIS = 1.25; /* its result would lie across what later kernels probably want */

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

/* The axis of a weight, or else the one that makes the results row-major. */
static bool is_usual_axis(const Kernel *kernel, int axis) {
    const Access *store = kernel_last_store(kernel);
    if (axis == NO_AXIS || store->tensor->layout->chosen || !kernel_is_contraction(kernel)) return true;
    for (int k = 0; k < 2; k++) {
        const Access *operand = kernel->accesses.items[k];
        const Layout *layout = operand->tensor->layout;
        if (is_variable(operand) && layout->row_align > 1) return access_uses_axis(operand, axis);
    }
    return axis == kernel->rank - 1;
}

static Form try_form(const Arranger *r, Kernel *kernel) {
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
    if (!is_usual_axis(kernel, axis < kernel->rank ? axis : kernel->row_axis)) form.cycles *= UNUSUAL_AXIS;
    if (kernel->row_axis == 0 && kernel->rank > 2) form.cycles *= UNUSUAL_AXIS; /* tiles will probably cut it short */
    return form;
}

static Form choose_form(const Arranger *r, Kernel *kernel) {
    Form best = {NO_AXIS, NO_AXIS, 0, INFINITY};
    int axes = kernel->kind == KERNEL_REDUCE ? kernel->loops.rank : kernel->rank;
    for (kernel->vector_axis = 0; kernel->vector_axis < axes; kernel->vector_axis++)
        for (kernel->row_axis = NO_AXIS; kernel->row_axis < kernel->rank; kernel->row_axis++) {
            if (!can_be_row_axis(kernel, kernel->row_axis, r->target)) continue;
            Form form = try_form(r, kernel);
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

/* A broadcast operand is read again for each panel. With many panels, it pays to lay it along the reduced axis, in rows
   that do not crowd into the same sets of the cache. */
static bool should_pack_broadcast(const Access *load, const Target *target) {
    const Kernel *kernel = load->kernel;
    int depth = kernel->loops.rank - 1, axis = kernel->vector_axis;
    if (axis >= kernel->rank || kernel->row_axis == NO_AXIS || kernel->loops.dims[axis] < MANY_COLUMNS ||
        kernel->loops.dims[depth] < LONG_SUM || access_uses_axis(load, axis) || load->mask != NO_TERM ||
        depth < kernel->rank || coordinate_along(load, depth) == NO_AXIS)
        return false;
    return access_walk(load, depth, target) == WALK_SCATTERED ||
           (load->tensor->layout->row_align == 1 &&
            access_addressing(load).steps[kernel->row_axis] % PAGE_ELEMENTS == 0);
}

void form_kernel(Arranger *r, Kernel *kernel) {
    Form form = choose_form(r, kernel);
    for (int k = 0; k < 2 && kernel_is_contraction(kernel); k++) {
        Access *load = kernel->accesses.items[k];
        if (form.packed >> k & 1) pack_operand(r, load, form.vector_axis);
        else if (should_pack_broadcast(load, r->target)) pack_operand(r, load, kernel->loops.rank - 1);
    }
}
