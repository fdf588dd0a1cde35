#include "codegen/lower/cpu/prefetch.h"

#include "ir/support/integers.h"

#include <stdlib.h>

enum {
    FAR_OPERAND = 65536,  /* elements */
    FORESEEN_STRIDE = 64, /* elements */
    STEPS_AHEAD = 32,
};

static bool is_worth_prefetching(const Nest *n, int number) {
    const Kernel *kernel = n->kernel;
    const Access *access = kernel->accesses.items[number];
    const Tensor *tensor = access->tensor;
    if (!access->after_reduction || access->streamed || number == kernel->carried || access->mask != NO_TERM ||
        !access_uses_axis(access, kernel->row_axis) ||
        access_walk(access, kernel->vector_axis, n->target) != WALK_CONTIGUOUS)
        return false;
    for (int i = 0; i < kernel->accesses.count && !access_stores(access); i++) {
        const Access *other = kernel->accesses.items[i];
        if (access_stores(other) && other->tensor == tensor && !other->streamed) return false; /* the store asks */
    }
    return true;
}

bool epilogue_needs_prefetch(const Nest *n) {
    for (int i = 0; i < n->kernel->accesses.count && n->kernel->cuts.count && n->kernel->row_axis != NO_AXIS; i++)
        if (is_worth_prefetching(n, i)) return true;
    return false;
}

static void prefetch_lines(Nest *n, const Box *box, int lanes, int access) {
    int axis = n->kernel->vector_axis;
    int width = access_uses_axis(n->kernel->accesses.items[access], axis) ? box->size[axis] : 1;
    for (int column = 0; column * lanes < width; column += LINE_ELEMENTS / lanes) {
        Point point = box_vector(n, box, axis, lanes, column);
        LoopAddress address = evaluate_address(&n->e, &point, access);
        loop_prefetch(n->f, address.array, address.index, access_stores(n->kernel->accesses.items[access]));
    }
}

void prefetch_epilogue(Nest *n, const Box *row, int lanes) {
    for (int i = 0; i < n->kernel->accesses.count; i++)
        if (is_worth_prefetching(n, i)) prefetch_lines(n, row, lanes, i);
}

void prefetch_operands(Nest *n, const Box *step, int lanes, int axis, int extent, int outer) {
    const Kernel *kernel = n->kernel;
    if (!kernel_is_contraction(kernel) || kernel->row_axis == NO_AXIS) return;
    for (int k = 0; k < 2; k++) {
        const Access *operand = kernel->accesses.items[k];
        if (llabs(n->e.addressings[k].steps[axis]) <= FORESEEN_STRIDE || operand->mask != NO_TERM ||
            operand->tensor->layout->elements < FAR_OPERAND)
            continue;
        Box ahead = *step;
        if (outer != NO_AXIS && extent <= 2 * STEPS_AHEAD) ahead.at[outer].offset += ceil_div(STEPS_AHEAD, extent);
        else ahead.at[axis].offset += STEPS_AHEAD;
        ahead.at[kernel->row_axis].offset += step->size[kernel->row_axis] - 1; /* the row most likely in a new line */
        for (int i = 0; i < step->size[axis]; i++, ahead.at[axis].offset++) prefetch_lines(n, &ahead, lanes, k);
    }
}
