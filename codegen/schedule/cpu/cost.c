/* What a kernel's arithmetic costs on a CPU. */
#include "codegen/schedule/cpu/cpu.h"

#include "ir/support/integers.h"

#include <math.h>

static int term_work(const Term *term) {
    if (term->kind == TERM_CONSTANT || term->kind == TERM_TOTAL) return 0;
    return term->kind == TERM_APPLY ? op_work(term->op) : 1;
}

int arithmetic_work(const Kernel *kernel, bool after_reduction) {
    int work = 1;
    EACH (term, kernel->terms)
        if (term->after_reduction == after_reduction) work += term_work(term);
    return work;
}

/* For each vector of summands. The rows of a block share the widening of a panel. */
static double widening_cycles(const Access *load, const Shape *box, const Target *target) {
    const CpuCosts *cpu = &target->costs;
    if (!widens_in_panels(load, target)) return cpu->widened_vector;
    double rows = (double)min_of(positions_on(box, rows_of_product(load->kernel)), cpu->block_rows);
    return (cpu->widened_vector + (axis_across_words(load->kernel, target) == NO_AXIS ? 0 : cpu->transposed_vector)) /
           rows;
}

static double vector_cycles(const Kernel *kernel, const Shape *box, bool after_reduction, int axis, int lanes,
                            unsigned packed, const Target *target) {
    double cycles = kernel_is_contraction(kernel) && !after_reduction
                        ? 0
                        : target->costs.instruction * arithmetic_work(kernel, after_reduction);
    for (int i = 0; i < kernel->accesses.count; i++) {
        const Access *access = kernel->accesses.items[i];
        if ((i < 2 && packed >> i & 1) || access->after_reduction != after_reduction) continue;
        if (access_is_encoded(access)) cycles += widening_cycles(access, box, target);
        Walk walk = widens_in_panels(access, target) ? WALK_CONTIGUOUS : access_walk(access, axis, target);
        if (kernel->kind == KERNEL_SCATTER && access_stores(access))
            cycles += target->costs.scattered_row * (walk == WALK_SCATTERED ? lanes : 1);
        else if (walk == WALK_SCATTERED && is_transposition(kernel)) cycles += target->costs.transposed_vector;
        else if (walk == WALK_SCATTERED) cycles += target->has_no_cache ? 0 : target->costs.scattered_lane * lanes;
        else if (access_stores(access)) cycles += 1;
    }
    return cycles;
}

static double chunks_in(const Kernel *kernel, const Shape *box) {
    double chunks = 1;
    for (int a = kernel->rank; a < box->rank; a++) chunks *= (double)ceil_div(box->dims[a], kernel->chunk.dims[a]);
    return chunks;
}

/* A small register tile waits for latencies. A broadcast that serves one vector is part of its multiply-add. */
static double multiply_add_cycles(const Target *target, double rows, double vectors) {
    const CpuCosts *cpu = &target->costs;
    double waiting = fmax(cpu->chains_wanted / (rows * vectors), cpu->rows_wanted / rows);
    bool embeds = vectors == 1 && target->embeds_broadcasts;
    return fmax(1, waiting) + cpu->shared_vector / rows + (embeds ? cpu->embedded_broadcast : cpu->broadcast / vectors);
}

static double panel_cycles(const Target *target, int rows, int vectors) {
    double down = rows / (double)ceil_div(rows, tile_rows(target, vectors));
    return vectors * multiply_add_cycles(target, down, vectors);
}

Covering best_covering(const Target *target, int rows, int vectors) {
    Covering best = {1, INFINITY};
    int panel = panel_width(target) / target->lanes;
    bool fits_two_panels = rows * 2 * panel <= target->registers / 2, is_narrow = vectors <= 2 * panel + 1;
    for (int across = (int)min_of(vectors, fits_two_panels ? 2 * panel : panel); across; across--) {
        if (panel % across && across % panel && !is_narrow) continue; /* its tiles would straddle the panels */
        int whole = vectors / across, rest = vectors % across;
        double cycles =
            (whole * panel_cycles(target, rows, across) + (rest ? panel_cycles(target, rows, rest) : 0)) / vectors;
        if (cycles < best.cycles) best = (Covering){across, cycles};
    }
    return best;
}

/* Vectors run along results. */
static double outer_cycles(const Kernel *kernel, const Shape *box, unsigned packed, const Target *target) {
    int axis = kernel->vector_axis, joined = joined_axis(kernel, target);
    int64_t width = (int64_t)extent_of(box, axis) * extent_of(box, joined);
    int lanes = lanes_for(target, (int)width), row_vectors = (int)ceil_div(width, lanes);
    double vectors =
        (double)row_vectors * (double)positions_on(box, kept_axes(kernel) & ~axis_set(axis) & ~axis_set(joined));
    double depth = (double)positions_on(box, reduced_axes(kernel));
    double each = vector_cycles(kernel, box, false, axis, lanes, packed, target);
    if (kernel->kind != KERNEL_REDUCE) return vectors * depth * (each + 1);

    int rows = extent_of(box, kernel->row_axis);
    Covering covering = best_covering(target, rows, row_vectors);
    int across = covering.vectors;
    double down = rows / (double)ceil_div(rows, tile_rows(target, across));
    each = kernel_is_contraction(kernel) ? each + covering.cycles : fmax(each, target->costs.addition / across);
    double epilogue =
        vector_cycles(kernel, box, true, axis, lanes, 0, target) + target->costs.register_tile / (down * across);
    return vectors * (depth * each + chunks_in(kernel, box) * epilogue);
}

/* Vectors run along a reduced axis, and are folded at the end. */
static double dot_cycles(const Kernel *kernel, const Shape *box, unsigned packed, const Target *target) {
    int axis = kernel->vector_axis, lanes = lanes_for(target, box->dims[axis]);
    int rows = extent_of(box, kernel->row_axis), together = (int)min_of(rows, lanes);
    double vectors =
        (double)(ceil_div(box->dims[axis], lanes) * positions_on(box, reduced_axes(kernel) & ~axis_set(axis)));
    double each = vector_cycles(kernel, box, false, axis, lanes, packed, target) +
                  (kernel_is_contraction(kernel) ? target->costs.dot_product : 0);
    double epilogue =
        vector_cycles(kernel, box, true, kernel->row_axis, together, 0, target) + target->costs.register_tile;
    return (double)positions_on(box, kept_axes(kernel)) *
           (vectors * each + chunks_in(kernel, box) * (target->costs.fold + epilogue / together));
}

double compute_cycles(const Kernel *kernel, const Shape *box, unsigned packed, const Target *target) {
    if (kernel->kind == KERNEL_FIRST) return target->costs.hashed_key * (double)shape_elements(box);
    double issued_together = target->lanes < 16 ? 2 : 1;
    return (kernel->vector_axis >= kernel->rank ? dot_cycles : outer_cycles)(kernel, box, packed, target) /
           issued_together;
}
