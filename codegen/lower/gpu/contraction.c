/* A contraction as a batch of matrix products, whatever its axes: a convolution is one too. The work-group computes a
   block of results at a time. It stages a slab of each operand in local memory, and from those each item adds to a few
   rows and columns that it keeps in registers. */
#include "codegen/lower/gpu/gpu.h"

#include "ir/support/integers.h"

#include <math.h>

enum { ROWS, COLUMNS, MAX_REGISTERS = 4, MAX_DEPTH = 16 };

/* The results' axes that only one operand has, and how a block covers them. */
typedef struct {
    int access;
    Span span;
    bool along_depth; /* the operand's neighbours in memory lie along the sum */
    int items, registers;
} Side;

typedef struct {
    Side sides[2];
    Span batch, sum;
    int depth; /* of a slab */
    Work work;
} Blocking;

static int side_length(const Side *side) { return side->items * side->registers; }
/* An odd pitch spreads a slab's columns over the banks of local memory. */
static int slab_pitch(const Side *side) { return side_length(side) | 1; }

static AxisSet axes_used(const Access *access) {
    AxisSet axes = 0;
    for (int a = 0; a < access->kernel->rank; a++) axes |= (AxisSet)access_uses_axis(access, a) << a;
    return axes;
}

/* Columns go to neighbouring items, so they are the side along which the results are stored. */
static Blocking find_sides(const Tile *tile) {
    const Kernel *kernel = tile->kernel;
    Access *const *operands = kernel->accesses.items, *store = kernel_last_store(kernel);
    AxisSet own[2] = {axes_used(operands[0]) & ~axes_used(operands[1]),
                      axes_used(operands[1]) & ~axes_used(operands[0])};
    int columns = span_of(tile, own[1], store).step <= span_of(tile, own[0], store).step;
    int larger = access_elements(operands[1], &tile->box) > access_elements(operands[0], &tile->box);
    Blocking b = {.batch = span_of(tile, kept_axes(kernel) & ~own[0] & ~own[1], store),
                  .sum = span_of(tile, reduced_axes(kernel), operands[larger]),
                  .work = {INFINITY, 0}};
    for (int k = 0; k < 2; k++) {
        bool along_depth =
            span_of(tile, reduced_axes(kernel), operands[k]).step < span_of(tile, own[k], operands[k]).step;
        b.sides[k == columns] = (Side){k, span_of(tile, own[k], k == columns ? store : operands[k]),
                                       .along_depth = along_depth, .items = 1, .registers = 1};
    }
    return b;
}

static Work blocking_work(const Tile *tile, const Blocking *b, Work operands, Work epilogue) {
    const Side *rows = &b->sides[ROWS], *columns = &b->sides[COLUMNS];
    double blocks = (double)b->batch.length, slabs = (double)ceil_div(b->sum.length, b->depth), loads = 0;
    for (const Side *side = rows; side <= columns; side++) {
        blocks *= (double)ceil_div(side->span.length, side_length(side));
        loads += (double)ceil_div(side_length(side) * b->depth, tile->target->group_size);
    }
    int results = rows->registers * columns->registers;
    double adding = b->depth * (results + 2 * (rows->registers + columns->registers)) * issue_time(tile->target);
    return (Work){blocks * (slabs * (loads * operands.busy / 2 + adding) + results * epilogue.busy),
                  blocks * (slabs * (MEMORY_LATENCY + 2 * BARRIER_LATENCY) + results * epilogue.waiting)};
}

static int depth_that_fits(const Tile *tile, const Blocking *b) {
    int64_t depth = min_of(MAX_DEPTH, b->sum.length);
    while (depth * 4 * (slab_pitch(&b->sides[ROWS]) + slab_pitch(&b->sides[COLUMNS])) > tile->target->local_bytes)
        depth /= 2;
    return (int)depth;
}

static Blocking choose_blocking(const Tile *tile) {
    Blocking b = find_sides(tile), best = b;
    Side *rows = &b.sides[ROWS], *columns = &b.sides[COLUMNS];
    Work operands = terms_work(tile, false), epilogue = terms_work(tile, true);
    for (columns->items = tile->target->group_size; columns->items; columns->items /= 2) {
        rows->items = tile->target->group_size / columns->items;
        for (rows->registers = 1; rows->registers <= MAX_REGISTERS; rows->registers *= 2)
            for (columns->registers = 1; columns->registers <= MAX_REGISTERS; columns->registers *= 2) {
                b.depth = depth_that_fits(tile, &b);
                if (!b.depth) continue;
                b.work = blocking_work(tile, &b, operands, epilogue);
                if (work_time(b.work) < work_time(best.work)) best = b;
            }
    }
    return best;
}

Work contraction_work(const Tile *tile) { return choose_blocking(tile).work; }

/* A block under way. */
typedef struct {
    Evaluator *e;
    const Tile *tile;
    Blocking b;
    Point batch;
    Value batch_exists;
    Value starts[2], places[2], slabs[2]; /* on each side: the block's start, the item's first place, and the slab */
    Value totals[MAX_REGISTERS * MAX_REGISTERS];
} Block;

static Value both(LoopFunction *f, Value a, Value b) { return b ? loop_binary(f, LOOP_AND, a, b) : a; }

static Value place_on_side(const Block *k, int which, Value place, Point *point) {
    const Side *side = &k->b.sides[which];
    return span_place(k->e, k->tile, &side->span, index_sum(k->e->f, k->starts[which], place),
                      round_up(side->span.length, side_length(side)), point);
}

static LoopAddress in_slab(const Block *k, int which, Value level, Value place) {
    Value row = index_by(k->e->f, level, LOOP_MUL, slab_pitch(&k->b.sides[which]));
    return element_of(k->slabs[which], index_sum(k->e->f, row, place));
}

/* What lies outside the operand is staged as zero. */
static void stage_slab(const Block *k, int which, Value first_summand) {
    LoopFunction *f = k->e->f;
    const Side *side = &k->b.sides[which];
    int depth = k->b.depth, length = side_length(side), items = k->tile->target->group_size;
    Value pass = uniform_loop(f, depth * length, items), number = index_sum(f, pass, loop_item(f));
    loop_if(f, depth * length % items ? index_by(f, number, LOOP_LT, depth * length)
                                      : loop_constant(f, (LoopType){LOOP_BOOL, 1}, true));
    Value level = index_by(f, number, side->along_depth ? LOOP_REM : LOOP_DIV, side->along_depth ? depth : length);
    Value place = index_by(f, number, side->along_depth ? LOOP_DIV : LOOP_REM, side->along_depth ? depth : length);
    Point point = point_moved(k->e, &k->batch, NO_AXIS, 0);
    Value exists = both(f, k->batch_exists, place_on_side(k, which, place, &point));
    Value summand = index_sum(f, first_summand, level);
    exists = both(f, exists, span_place(k->e, k->tile, &k->b.sum, summand, round_up(k->b.sum.length, depth), &point));
    LoopAddress source = evaluate_address(k->e, &point, side->access);
    source.mask = both(f, exists, source.mask);
    Value value = loop_load(f, source);
    loop_store(f, in_slab(k, which, level, place), value);
    loop_end(f);
    loop_end(f);
}

/* An item's places are `items` apart, so that neighbouring items read neighbouring words. */
static void multiply_slabs(const Block *k) {
    LoopFunction *f = k->e->f;
    Value level = uniform_loop(f, k->b.depth, 1), factors[2][MAX_REGISTERS] = {0};
    for (int which = 0; which < 2; which++)
        for (int i = 0; i < k->b.sides[which].registers; i++) {
            Value place = index_by(f, k->places[which], LOOP_ADD, i * k->b.sides[which].items);
            factors[which][i] = loop_load(f, in_slab(k, which, level, place));
        }
    const Value *total = k->totals;
    for (int r = 0; r < k->b.sides[ROWS].registers; r++)
        for (int c = 0; c < k->b.sides[COLUMNS].registers; c++, total++)
            loop_set(f, *total, loop_fma(f, factors[ROWS][r], factors[COLUMNS][c], loop_get(f, *total)));
    loop_end(f);
}

/* The totals pass through an array, so that the epilogue is written only once. */
static void finish_block(const Block *k) {
    LoopFunction *f = k->e->f;
    int columns = k->b.sides[COLUMNS].registers, count = k->b.sides[ROWS].registers * columns;
    Value totals = loop_array(f, SPACE_PRIVATE, LOOP_F32, count);
    for (int i = 0; i < count; i++) {
        Value total = loop_get(f, k->totals[i]);
        loop_store(f, element_of(totals, loop_index(f, i)), total);
    }
    Value number = uniform_loop(f, count, 1), exists = k->batch_exists;
    Point point = point_moved(k->e, &k->batch, NO_AXIS, 0);
    for (int which = 0; which < 2; which++) {
        Value i = index_by(f, number, which == ROWS ? LOOP_DIV : LOOP_REM, columns);
        Value place = index_sum(f, k->places[which], index_by(f, i, LOOP_MUL, k->b.sides[which].items));
        exists = both(f, exists, place_on_side(k, which, place, &point));
    }
    loop_if(f, exists);
    evaluate_stores(k->e, &point, (Value[]){loop_load(f, element_of(totals, number))}, 1);
    loop_end(f);
    loop_end(f);
}

/* One loop runs over all blocks: columns fastest, then rows, then the batch. */
static void begin_block(Block *k) {
    LoopFunction *f = k->e->f;
    int64_t counts[2] = {0};
    for (int which = 0; which < 2; which++) {
        const Side *side = &k->b.sides[which];
        counts[which] = ceil_div(side->span.length, side_length(side));
        k->slabs[which] = loop_array(f, SPACE_GROUP, LOOP_F32, k->b.depth * slab_pitch(side));
        k->places[which] = index_by(f, loop_item(f), which == ROWS ? LOOP_DIV : LOOP_REM, k->b.sides[COLUMNS].items);
    }
    Value number = uniform_loop(f, k->b.batch.length * counts[ROWS] * counts[COLUMNS], 1);
    for (int which = COLUMNS; which >= ROWS; which--) {
        Value block = index_by(f, number, LOOP_REM, counts[which]);
        k->starts[which] = index_by(f, block, LOOP_MUL, side_length(&k->b.sides[which]));
        number = index_by(f, number, LOOP_DIV, counts[which]);
    }
    k->batch_exists = span_place(k->e, k->tile, &k->b.batch, number, k->b.batch.length, &k->batch);
    for (int i = 0; i < k->b.sides[ROWS].registers * k->b.sides[COLUMNS].registers; i++)
        k->totals[i] = loop_variable(f, total_start(k->e, 1));
}

void lower_contraction(Evaluator *e, const Tile *tile) {
    Block k = {.e = e, .tile = tile, .b = choose_blocking(tile), .batch = origin_point(e)};
    begin_block(&k);
    Value first_summand = uniform_loop(e->f, k.b.sum.length, k.b.depth);
    stage_slab(&k, ROWS, first_summand);
    stage_slab(&k, COLUMNS, first_summand);
    loop_barrier(e->f);
    multiply_slabs(&k);
    loop_barrier(e->f);
    loop_end(e->f);
    finish_block(&k);
    loop_end(e->f);
}
