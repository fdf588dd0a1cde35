/* Adds a long sum up in levels, each of which takes a few dozen results of the level below. */
#include "codegen/lower/cpu/nest.h"

#include "ir/support/integers.h"

enum {
    SUM_RUN = 32,      /* summands of one level */
    PRODUCT_RUN = 512, /* a product's are many more, since its totals fill the registers */
    MOST_TOTALS = MAX_TILE_ROWS * MAX_TILE_VECTORS,
};

/* The box of one summand of this level. It is the whole box at the lowest. */
static Shape level_below(const Nest *n, const Totals *totals, const Box *box) {
    const Kernel *kernel = n->kernel;
    Shape steps = {.rank = kernel->loops.rank}, whole = steps;
    int order[MAX_AXES], count = 0, axis = kernel->vector_axis;
    int64_t summands = 1, run = kernel_is_contraction(kernel) ? PRODUCT_RUN : SUM_RUN, below = run;
    for (int a = 0; a < steps.rank; a++) {
        whole.dims[a] = box->size[a];
        steps.dims[a] = a == axis && a >= kernel->rank ? (int)ceil_div(box->size[a], totals->width) : box->size[a];
        if (a >= kernel->rank) summands *= steps.dims[a];
        if (a >= kernel->rank && a != axis) order[count++] = a;
    }
    if (axis >= kernel->rank) order[count++] = axis;
    bool rounds = kernel->reducer != OP_MAX && kernel->terms.items[kernel->summand].dtype == DTYPE_F32;
    if (!rounds || summands <= 2 * run) return whole;
    while (below * 2 * SUM_RUN < summands) below *= SUM_RUN;
    steps = inner_box(&steps, order, count, below);
    if (axis >= kernel->rank)
        steps.dims[axis] = (int)min_of((int64_t)steps.dims[axis] * totals->width, whole.dims[axis]);
    return steps;
}

static void add_parts(Nest *n, const Totals *totals, const Box *box, const Shape *part, int axis,
                      const Value *variables) {
    while (axis < part->rank && box->size[axis] <= part->dims[axis]) axis++;
    if (axis < part->rank) {
        for (Pieces pieces = pieces_of(n, box, axis, part->dims[axis]); next_piece(&pieces);)
            add_parts(n, totals, &pieces.box, part, axis + 1, variables);
        return;
    }
    Value sums[MOST_TOTALS];
    reduce_box(n, totals, box, sums);
    for (int t = 0; t < totals->count; t++)
        loop_set(n->f, variables[t], total_combine(&n->e, loop_get(n->f, variables[t]), sums[t]));
}

void reduce_box(Nest *n, const Totals *totals, const Box *box, Value *results) {
    Value variables[MOST_TOTALS];
    for (int t = 0; t < totals->count; t++) variables[t] = loop_variable(n->f, total_start(&n->e, totals->lanes));
    Shape part = level_below(n, totals, box);
    bool is_lowest = true;
    for (int a = 0; a < part.rank; a++) is_lowest &= part.dims[a] == box->size[a];
    if (is_lowest) totals->add(n, totals, *box, variables);
    else add_parts(n, totals, box, &part, n->kernel->rank, variables);
    for (int t = 0; t < totals->count; t++) results[t] = loop_get(n->f, variables[t]);
}
