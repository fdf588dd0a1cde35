#include "codegen/lower/cpu/traffic.h"

#include "ir/support/integers.h"

#include <stdlib.h>

enum {
    LINE = 16,              /* elements */
    MOST_STREAMED = 450000, /* elements; other cores do not keep more for long */
    FEWEST_STREAMED = 4096, /* elements */
    FAR_OPERAND = 65536,    /* elements */
    FORESEEN_STRIDE = 64,   /* elements */
    STEPS_AHEAD = 32,
};

static bool writes_whole_lines(const Kernel *kernel, const Addressing *addressing) {
    int axis = kernel->vector_axis;
    bool whole = addressing->start % LINE == 0 && addressing->blocked.offset % LINE == 0 &&
                 addressing->steps[axis] + addressing->blocked.scale[axis] == 1 && kernel->loops.dims[axis] >= LINE &&
                 (kernel->tile_axis != axis || kernel->tile % LINE == 0);
    for (int a = 0; a < MAX_AXES; a++)
        whole &= a == axis || (addressing->steps[a] % LINE == 0 && addressing->blocked.scale[a] % LINE == 0);
    return whole && addressing->tile_step % LINE == 0;
}

void choose_streamed_stores(Nest *n) {
    const Kernel *kernel = n->kernel;
    if (!n->target->triple || kernel->kind == KERNEL_SCATTER || kernel->vector_axis == NO_AXIS ||
        kernel->vector_axis >= kernel->rank || kernel_results(kernel) < FEWEST_STREAMED ||
        kernel_results(kernel) > MOST_STREAMED)
        return;
    for (int i = 0; i < kernel->accesses.count; i++) {
        const Access *access = kernel->accesses.items[i];
        n->e.streamed[i] = access_stores(access) && access->tensor->shared && access->tensor->dtype != DTYPE_U8 &&
                           access->index == NO_TERM && writes_whole_lines(kernel, &n->e.addressings[i]);
    }
}

void finish_streamed_stores(Nest *n) {
    bool any = false;
    for (int i = 0; i < n->kernel->accesses.count; i++) any |= n->e.streamed[i];
    if (any) loop_barrier(n->f);
}

static bool is_worth_prefetching(const Nest *n, int number) {
    const Kernel *kernel = n->kernel;
    const Access *access = kernel->accesses.items[number];
    const Tensor *tensor = access->tensor;
    if (!access_follows_reduction(access) || n->e.streamed[number] || access->mask != NO_TERM ||
        !access_uses_axis(access, kernel->row_axis) ||
        access_walk(access, kernel->vector_axis, n->target) != WALK_CONTIGUOUS)
        return false;
    for (int i = 0; i < kernel->accesses.count && !access_stores(access); i++) {
        const Access *other = kernel->accesses.items[i];
        if (access_stores(other) && other->tensor == tensor && !n->e.streamed[i]) return false; /* the store asks */
    }
    return true;
}

bool epilogue_needs_prefetch(const Nest *n) {
    for (int i = 0; i < n->kernel->accesses.count && n->kernel->tiles > 1 && n->kernel->row_axis != NO_AXIS; i++)
        if (is_worth_prefetching(n, i)) return true;
    return false;
}

static void prefetch_lines(Nest *n, const Box *box, int lanes, int access) {
    int axis = n->kernel->vector_axis;
    int width = access_uses_axis(n->kernel->accesses.items[access], axis) ? box->size[axis] : 1;
    for (int column = 0; column * lanes < width; column += LINE / lanes) {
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
