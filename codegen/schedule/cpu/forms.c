/* Tries each way to vectorise a kernel. An operand that lies the wrong way gets a packed copy, if that pays. */
#include "codegen/schedule/cpu/arrange.h"

#include "codegen/schedule/tree/steps.h"

#include <math.h>

static const double LATER_AXIS = 1.02;    /* wins a near tie, since it is nearer in memory */
static const double UNUSUAL_AXIS = 1.25;  /* its result would lie across what later kernels probably want */
static const double UNUSUAL_MAP_AXIS = 4; /* more, since the kernel itself costs little */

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
        return kernel_is_copy(kernel) && kernel->accesses.count == 2 &&
               access_walk(load, axis, target) == WALK_CONTIGUOUS &&
               access_walk(load, kernel->vector_axis, target) == WALK_SCATTERED;
    }
    if (kernel->vector_axis >= kernel->rank) return true;
    if (!kernel_is_contraction(kernel)) return false;
    for (int k = 0; k < 2; k++) {
        const Access *operand = kernel_factor(kernel, k);
        if (access_uses_axis(operand, kernel->vector_axis) && !access_uses_axis(operand, axis)) return true;
    }
    return false;
}

static bool is_weight(const Access *load) { return is_variable(load) && load->tensor->layout->row_align > 1; }

/* As Winograd's filters are. */
static bool is_transformed_weight(const Access *load) {
    const Kernel *producer = load->after.count == 1 ? load->after.items[0]->kernel : NULL;
    return producer && kernel_is_contraction(producer) && is_weight(kernel_factor(producer, 0)) &&
           kernel_factor(producer, 1)->tensor->storage == STORAGE_LITERAL;
}

/* The axis of a weight, or else a favoured one, or else the one that makes the results row-major. */
static bool is_usual_axis(const Kernel *kernel, int axis, AxisSet favoured) {
    const Access *store = kernel_last_store(kernel);
    if (axis == NO_AXIS || store->tensor->layout->chosen) return true;
    if (!kernel_is_contraction(kernel)) return !(favoured & kept_axes(kernel)) || favoured & axis_set(axis);
    for (int k = 0; k < 2; k++) {
        const Access *operand = kernel_factor(kernel, k);
        if (is_weight(operand) || is_transformed_weight(operand)) return access_uses_axis(operand, axis);
    }
    return favoured & kept_axes(kernel) ? favoured & axis_set(axis) : axis == kernel->rank - 1;
}

static Form try_form(const Arranger *r, Kernel *kernel, AxisSet favoured) {
    int axis = kernel->vector_axis;
    Form form = {axis, kernel->row_axis, 0, compute_cycles(kernel, &kernel->loops, 0, r->target)};
    double packing = 0;
    for (int k = 0; k < 2 && kernel_is_contraction(kernel); k++) {
        const Access *load = kernel_factor(kernel, k);
        if (access_walk(load, axis, r->target) != WALK_SCATTERED || load->mask != NO_TERM ||
            coordinate_along(load, axis) == NO_AXIS || widens_in_panels(load, r->target))
            continue;
        double copy = find_pack(r, load, axis)
                          ? 0
                          : r->target->costs.packed_element * (double)access_elements(load, &kernel->loops) /
                                (double)steps_unchanged(load);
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
            if (form.cycles <= best.cycles * LATER_AXIS) best = form;
        }
    kernel->vector_axis = best.vector_axis;
    kernel->row_axis = best.row_axis;
    return best;
}

void form_kernel(Arranger *r, Kernel *kernel) {
    Form form = choose_form(r, kernel);
    if (is_outer_product(kernel)) store_in_panels(r, kernel_factor(kernel, shared_factor(kernel)));
    for (int k = 0; k < 2 && kernel_is_contraction(kernel); k++) {
        Access *load = kernel_factor(kernel, k);
        int axis = form.packed >> k & 1 ? form.vector_axis : NO_AXIS;
        if (axis == NO_AXIS && is_outer_product(kernel))
            axis = axis_to_repack(load, k == shared_factor(kernel), r->target);
        Kernel *pack = axis == NO_AXIS ? NULL : pack_operand(r, load, axis);
        if (pack) choose_form(r, pack);
    }
}
