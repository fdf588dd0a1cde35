#include "codegen/lower/cpu/prefetch.h"

#include "codegen/schedule/tree/steps.h"
#include "ir/support/integers.h"

#include <stdlib.h>

enum {
    FAR_OPERAND = 65536,  /* elements */
    FORESEEN_STRIDE = 64, /* elements */
    STEPS_AHEAD = 32,
    ROWS_AHEAD = 16, /* of a table that is read by index */
    FRACTION_BITS = 20,
    FEWEST_ROWS = 16, /* with fewer, a product keeps the memory busy by itself */
};

static bool is_worth_prefetching(const Nest *n, int number) {
    const Kernel *kernel = n->kernel;
    const Access *access = kernel->accesses.items[number];
    const Tensor *tensor = access->tensor;
    if (access->is_fetched || (tensor->storage == STORAGE_SCRATCH && tensor->layout->elements < FAR_OPERAND))
        return false;
    if (!access->after_reduction || access->streamed || access->mask != NO_TERM ||
        !access_uses_axis(access, kernel->row_axis) ||
        access_walk(access, kernel->vector_axis, n->target) != WALK_CONTIGUOUS)
        return false;
    for (int i = 0; i < kernel->accesses.count && !access_stores(access); i++) {
        const Access *other = kernel->accesses.items[i];
        if (access_stores(other) && other->tensor == tensor && !other->streamed) return false; /* the store asks */
    }
    return true;
}

static bool is_far(const Access *access) {
    return access->tensor->layout->elements >= FAR_OPERAND && access->mask == NO_TERM && !access_is_encoded(access);
}

/* After a block's last panel comes the first of the next round of the reduction. */
static Box next_panel(Nest *n, const Box *block, const Box *panel) {
    LoopFunction *f = n->f;
    int axis = n->kernel->vector_axis;
    Box next = *panel;
    next.at[axis].offset += panel->size[axis];
    if (!n->rounds.is_last) return next;
    Cut round = n->kernel->cuts.items[n->kernel->cuts.count - 1];
    Value first = position_value(f, block->at[axis]), column = position_value(f, next.at[axis]);
    Value stays = loop_binary(f, LOOP_LT, column, loop_binary(f, LOOP_ADD, first, loop_index(f, block->size[axis])));
    next.at[axis] = (Position){loop_select(f, stays, column, first), 1, 0};
    Value deeper = loop_select(f, stays, loop_index(f, 0), loop_index(f, round.size));
    next.at[round.axis] = box_at(n, panel, round.axis, deeper).at[round.axis];
    return next;
}

void look_ahead(Nest *n, const Box *block, const Box *panel, int tile_width) {
    const Kernel *kernel = n->kernel;
    n->lookahead.steps = 0;
    if (!is_outer_product(kernel) || !n->target->steers_caches) return;
    int factor = shared_factor(kernel);
    const Access *access = kernel_factor(kernel, factor);
    int64_t rows =
        box_positions(panel, rows_of_product(kernel)) * ceil_div(panel->size[kernel->vector_axis], tile_width);
    bool is_whole = panel->size[kernel->vector_axis] == kernel->loops.dims[kernel->vector_axis] && !n->rounds.is_last;
    if (!is_far(access) || access->tensor->storage == STORAGE_SCRATCH || is_whole || rows < FEWEST_ROWS) return;
    n->lookahead = (Lookahead){.panel = next_panel(n, block, panel),
                               .factor = factor,
                               .steps = (int)ceil_div(box_positions(panel, reduced_axes(kernel)), rows),
                               .done = loop_variable(n->f, loop_index(n->f, 0))};
}

static void prefetch_element(Nest *n, const Box *box, int axis, int distance, int access) {
    Point point = box_vector(n, box, axis, 1, distance);
    LoopAddress address = evaluate_address(&n->e, &point, access);
    loop_prefetch(n->f, address.array, address.index, PREFETCH_FOR_LATER);
}

void prefetch_next_panel(Nest *n) {
    LoopFunction *f = n->f;
    const Lookahead *ahead = &n->lookahead;
    if (!ahead->steps) return;
    Value done = loop_get(f, ahead->done), end = loop_binary(f, LOOP_ADD, done, loop_index(f, ahead->steps));
    loop_set(f, ahead->done, end);
    end = loop_binary(f, LOOP_MIN, end, loop_index(f, box_positions(&ahead->panel, reduced_axes(n->kernel))));
    Value step = loop_for(f, done, end, 1);
    Box box = ahead->panel;
    for (int a = n->kernel->loops.rank - 1; a >= n->kernel->rank; a--) {
        Value size = loop_index(f, box.size[a]);
        box = box_at(n, &box, a, a > n->kernel->rank ? loop_binary(f, LOOP_REM, step, size) : step);
        step = loop_binary(f, LOOP_DIV, step, size);
    }
    for (int column = 0; column < box.size[n->kernel->vector_axis]; column += LINE_ELEMENTS)
        prefetch_element(n, &box, n->kernel->vector_axis, column, ahead->factor);
    close_loops(n, 1);
}

bool needs_prefetch(const Nest *n) {
    if (!n->target->steers_caches) return false;
    if (n->lookahead.steps) return true;
    if (n->kernel->recurrence) return false; /* a step finds most of its lines where the last one left them */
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
        loop_prefetch(n->f, address.array, address.index,
                      access_stores(n->kernel->accesses.items[access]) ? PREFETCH_TO_WRITE : PREFETCH_TO_READ);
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
        const Access *operand = kernel_factor(kernel, k);
        if (llabs(n->e.addressings[k].steps[axis]) <= FORESEEN_STRIDE || !is_far(operand) ||
            operand->tensor->storage == STORAGE_SCRATCH || (n->lookahead.steps && k == n->lookahead.factor))
            continue;
        Box ahead = *step;
        if (outer != NO_AXIS && extent <= 2 * STEPS_AHEAD) ahead.at[outer].offset += ceil_div(STEPS_AHEAD, extent);
        else ahead.at[axis].offset += STEPS_AHEAD;
        ahead.at[kernel->row_axis].offset += step->size[kernel->row_axis] - 1; /* the row most likely in a new line */
        for (int i = 0; i < step->size[axis]; i++, ahead.at[axis].offset++) prefetch_lines(n, &ahead, lanes, k);
    }
}

/* The outermost of the axes that an index follows, and how far along it the next few indices reach. */
static int axis_ahead(const Nest *n, AxisSet axes, int *distance) {
    int axis = NO_AXIS;
    int64_t inside = 1;
    for (int a = n->kernel->loops.rank - 1; a >= 0 && inside < ROWS_AHEAD; a--) {
        if (!(axes & axis_set(a)) || n->block.size[a] == 1) continue;
        axis = a;
        *distance = (int)ceil_div(ROWS_AHEAD, inside);
        inside *= n->block.size[a];
    }
    return axis;
}

void prefetch_indexed(Nest *n, const Box *here, int lanes) {
    LoopFunction *f = n->f;
    const Kernel *kernel = n->kernel;
    if (!n->target->steers_caches ||
        (kernel->kind == KERNEL_REDUCE && box_size(here, kernel->vector_axis) < LINE_ELEMENTS))
        return;
    for (int i = 0; i < kernel->accesses.count; i++) {
        const Access *load = kernel->accesses.items[i];
        if (load->index == NO_TERM || access_stores(load) || load->after_reduction ||
            load->tensor->layout->elements < FAR_OPERAND ||
            access_walk(load, kernel->vector_axis, n->target) != WALK_CONTIGUOUS)
            continue;
        int distance = 0, axis = axis_ahead(n, kernel->terms.items[load->index].axes, &distance);
        if (axis == NO_AXIS) continue;
        /* The index is really read, so it must lie in this block. */
        Box ahead = *here;
        Position last = n->block.at[axis];
        ahead.at[axis].offset += distance;
        last.offset--;
        Value limit = loop_binary(f, LOOP_ADD, position_value(f, last), box_length(n, &n->block, axis));
        ahead.at[axis] = (Position){loop_binary(f, LOOP_MIN, position_value(f, ahead.at[axis]), limit), 1, 0};
        prefetch_lines(n, &ahead, lanes, i);
    }
}

void prefetch_next_step(Nest *n, const Box *here, int lanes) {
    const Kernel *kernel = n->kernel;
    const Recurrence *recurrence = kernel->recurrence;
    if (!recurrence || !n->target->steers_caches || kernel->kind != KERNEL_MAP || kernel->vector_axis == NO_AXIS)
        return;
    for (int i = 0; i < kernel->accesses.count; i++) {
        const Access *access = kernel->accesses.items[i];
        int64_t stride = n->e.addressings[i].steps[step_axis(recurrence)] * (recurrence->backward ? -1 : 1);
        if (!stride || !is_far(access) || access->streamed || access->is_fetched ||
            access_walk(access, kernel->vector_axis, n->target) != WALK_CONTIGUOUS)
            continue;
        for (int column = 0; column * lanes < here->size[kernel->vector_axis]; column += LINE_ELEMENTS / lanes) {
            Point point = box_vector(n, here, kernel->vector_axis, lanes, column);
            LoopAddress address = evaluate_address(&n->e, &point, i);
            loop_prefetch(n->f, address.array, loop_binary(n->f, LOOP_ADD, address.index, loop_index(n->f, stride)),
                          PREFETCH_FOR_LATER);
        }
    }
}

static Value add_multiple(LoopFunction *f, Value sum, Value count, int64_t each) {
    return loop_binary(f, LOOP_ADD, sum, with_number(f, LOOP_MUL, count, each));
}

void begin_fetching(Nest *n) {
    const Kernel *kernel = n->kernel;
    int count = kernel->fetches.count;
    if (!count) return;
    Shape tile = kernel_tile(kernel);
    tile.dims[kernel->vector_axis] = (int)ceil_div(tile.dims[kernel->vector_axis], n->target->lanes);
    Fetching *all = &n->fetching;
    *all = (Fetching){NEW(n->e.arena, Value, count), NEW(n->e.arena, Value, count), shape_elements(&tile),
                      .done = loop_variable(n->f, loop_index(n->f, 0))};
    for (int i = 0; i < count; i++) {
        const Run *run = &kernel->fetches.items[i].run;
        Value start = loop_index(n->f, run->start);
        for (int loop = 0; loop < parallel_cuts(kernel); loop++)
            start = add_multiple(n->f, start, n->e.rounds[loop], run->per_round[loop]);
        for (const Recurrence *r = kernel->recurrence; r; r = r->outer)
            start = add_multiple(n->f, start, n->e.steps[step_axis(r)], run->per_step[r->depth]);
        all->arrays[i] = loop_argument(n->f, SPACE_ARENA, LOOP_F32);
        all->starts[i] = start;
        all->elements += run->length;
    }
}

bool is_one_burst(const Nest *n, int64_t work) {
    int64_t lines = max_of(n->target->costs.burst_lines, n->kernel->fetches.count);
    return work * n->fetching.elements <= lines * LINE_ELEMENTS * n->fetching.work;
}

void fetch_share(Nest *n, int64_t work) {
    LoopFunction *f = n->f;
    const Fetching *all = &n->fetching;
    if (!all->done) return;
    Value done = loop_get(f, all->done);
    loop_set(f, all->done, with_number(f, LOOP_ADD, done, work));
    for (int i = 0; i < n->kernel->fetches.count; i++) {
        const Run *run = &n->kernel->fetches.items[i].run;
        Prefetch purpose = run->is_claimed ? PREFETCH_TO_WRITE : PREFETCH_FOR_LATER;
        Value passed = with_number(f, LOOP_MUL, done, ceil_div(run->length << FRACTION_BITS, all->work));
        Value first = loop_binary(f, LOOP_ADD, all->starts[i], with_number(f, LOOP_SHR, passed, FRACTION_BITS));
        for (int64_t ahead = 0; ahead * all->work < work * run->length; ahead += LINE_ELEMENTS)
            loop_prefetch(f, all->arrays[i], with_number(f, LOOP_ADD, first, ahead), purpose);
    }
}
