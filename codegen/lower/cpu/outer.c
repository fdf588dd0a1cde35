/* Kernels whose vectors run along their results: maps, scatters, and reductions into a tile of registers. */
#include "codegen/lower/cpu/pace.h"
#include "codegen/lower/cpu/prefetch.h"
#include "codegen/lower/widen.h"

#include "ir/support/integers.h"

enum { MAX_POINTS = MAX_TILE_ROWS * MAX_TILE_VECTORS };

/* `rows` by `columns` vectors of results. */
typedef struct {
    Box box;
    int rows, columns, lanes;
} RegisterTile;

static int vectors_across(const Nest *n, int rows, int width) {
    if (kernel_is_contraction(n->kernel))
        return best_covering(n->target, rows, (int)ceil_div(width, n->target->lanes)).vectors;
    int work = arithmetic_work(n->kernel, false), vectors = 4;
    if (n->target->compiles_slowly) work += arithmetic_work(n->kernel, true);
    while (vectors > 1 && vectors * work > n->target->costs.unrolled_work) vectors /= 2;
    return vectors;
}

static Point tile_point(const Nest *n, const RegisterTile *tile, const Box *box, int number) {
    Point point = box_vector(n, box, n->kernel->vector_axis, tile->lanes, number % tile->columns);
    if (n->kernel->row_axis != NO_AXIS) point.at[n->kernel->row_axis].offset += number / tile->columns;
    return point;
}

static void store_points(Nest *n, const RegisterTile *tile, const Box *box, const Value *totals, int count) {
    Point *points = NEW(n->e.arena, Point, count);
    for (int p = 0; p < count; p++) points[p] = tile_point(n, tile, box, p);
    evaluate_stores(&n->e, points, totals, count);
}

/* The last reduced axes, if they are so short that loops over them would cost more than their bodies. That affects the
   order of the sum, so it is judged by the kernel's largest register tile, whichever this is. */
static AxisSet unrolled_axes(const Nest *n, const Box *box) {
    const Kernel *kernel = n->kernel;
    int width = extent_of(&kernel->loops, kernel->vector_axis), height = extent_of(&kernel->loops, kernel->row_axis);
    int64_t columns = min_of(ceil_div(width, n->target->lanes), vectors_across(n, height, width));
    int64_t rows = min_of(height, tile_rows(n->target, (int)columns));
    int64_t work = rows * columns * arithmetic_work(kernel, false);
    AxisSet axes = 0;
    for (int a = MAX_AXES - 1; a >= 0; a--) {
        if (!(reduced_axes(kernel) & axis_set(a))) continue;
        if (box->size[a] != kernel->loops.dims[a] || box->length[a] || is_clipped(kernel, a) ||
            (work *= box->size[a]) > n->target->costs.unrolled_work)
            break;
        axes |= axis_set(a);
    }
    return axes;
}

/* For every position of the reduced axes from `axis` on that the box still spans. */
static void add_summands(Nest *n, const RegisterTile *tile, Box box, int axis, Value *totals) {
    if (axis == n->kernel->loops.rank) {
        prefetch_indexed(n, &box, tile->lanes);
        for (int p = 0; p < tile->rows * tile->columns; p++) {
            Point point = tile_point(n, tile, &box, p);
            totals[p] = total_add_summand(&n->e, &point, totals[p]);
        }
        return;
    }
    int count = box.size[axis];
    box.size[axis] = 1;
    for (int i = 0; i < count; i++, box.at[axis].offset++) add_summands(n, tile, box, axis + 1, totals);
}

/* The summands of one round of the innermost loop: those whose fields share a word, or two for a small tile. */
static int summands_at_once(const Nest *n, const RegisterTile *tile, const Box *box, int axis) {
    if (!kernel_is_contraction(n->kernel)) return 1;
    for (int k = 0; k < 2 && !n->kernel->panel; k++) {
        int fields = positions_in_word(kernel_factor(n->kernel, k), axis);
        if (fields > 1 && box_divides(box, axis, fields)) return fields;
    }
    return tile->rows * tile->columns <= n->target->costs.small_tile && box_divides(box, axis, 2) ? 2 : 1;
}

static int open_reduced_loops(Nest *n, const RegisterTile *tile, Box *box, AxisSet axes) {
    int inner = innermost_axis(box->size, axes), step = axes ? summands_at_once(n, tile, box, inner) : 1;
    Pace pace = start_pace(n, &tile->box, tile->lanes, box, axes, inner, step);
    if (!axes) return 0;
    AxisSet outer = axes & ~axis_set(inner);
    int extent = box->size[inner], opened = open_loops(n, box, outer);
    if (pace.period) opened += open_loop(n, box, inner, pace.period);
    keep_pace(n, &pace);
    opened += open_loop(n, box, inner, step);
    prefetch_operands(n, box, tile->lanes, inner, extent, last_axis(outer));
    return opened;
}

static void accumulate(Nest *n, const Totals *totals, Box box, const Value *variables) {
    const RegisterTile *tile = totals->context;
    Value sums[MAX_POINTS] = {0};
    int opened = open_reduced_loops(n, tile, &box, reduced_axes(n->kernel) & ~unrolled_axes(n, &box));
    for (int p = 0; p < totals->count; p++) sums[p] = loop_get(n->f, variables[p]);
    add_summands(n, tile, box, n->kernel->rank, sums);
    for (int p = 0; p < totals->count; p++) loop_set(n->f, variables[p], sums[p]);
    close_loops(n, opened);
}

static LoopAddress spill_address(const Nest *n, const RegisterTile *tile, Value spill, Value row, int column) {
    Value start = loop_binary(n->f, LOOP_MUL, row, loop_index(n->f, tile->columns));
    return vector_in(n, spill, loop_binary(n->f, LOOP_ADD, start, loop_index(n->f, column)), tile->lanes);
}

/* A long epilogue needs the registers for itself, so the totals wait on the stack and it takes a row at a time. */
static void finish_by_rows(Nest *n, const RegisterTile *tile, Value *totals) {
    LoopFunction *f = n->f;
    int count = tile->rows * tile->columns, axis = n->kernel->row_axis;
    Value spill = loop_array(f, SPACE_PRIVATE, loop_type(f, totals[0]).scalar, count * tile->lanes);
    for (int p = 0; p < count; p++)
        loop_store(f, spill_address(n, tile, spill, loop_index(f, p / tile->columns), p % tile->columns), totals[p]);
    Value rows = length_in_use(&n->e, axis, tile->box.at[axis], loop_index(f, tile->rows));
    Value row = loop_for(f, loop_index(f, 0), rows, 1);
    Box box = box_at(n, &tile->box, axis, row);
    AxisSet ragged = n->e.ragged;
    n->e.ragged &= ~axis_set(axis);
    for (int c = 0; c < tile->columns; c++) totals[c] = loop_load(f, spill_address(n, tile, spill, row, c));
    store_points(n, tile, &box, totals, tile->columns);
    n->e.ragged = ragged;
    close_loops(n, 1);
}

static void finish(Nest *n, const RegisterTile *tile, Value *totals) {
    if (tile->rows > 1 &&
        tile->rows * tile->columns * arithmetic_work(n->kernel, true) > n->target->costs.unrolled_work) {
        finish_by_rows(n, tile, totals);
        return;
    }
    store_points(n, tile, &tile->box, totals, tile->rows * tile->columns);
}

/* Between the rounds of a reduction loop the totals wait in scratch, in the order in which each round meets them. */
static void carry_or_finish(Nest *n, const RegisterTile *tile, Value *totals) {
    LoopFunction *f = n->f;
    int count = tile->rows * tile->columns;
    Value first = loop_get(f, n->rounds.next_total);
    loop_set(f, n->rounds.next_total, loop_binary(f, LOOP_ADD, first, loop_index(f, (int64_t)count * tile->lanes)));
    LoopAddress places[MAX_POINTS];
    Value variables[MAX_POINTS];
    for (int p = 0; p < count; p++) {
        Value index = loop_binary(f, LOOP_ADD, first, loop_index(f, (int64_t)p * tile->lanes));
        places[p] = (LoopAddress){n->e.arrays[n->kernel->carried], index, tile->lanes, .stride = 1};
        variables[p] = loop_variable(f, totals[p]);
    }
    loop_if(f, n->rounds.is_first);
    loop_else(f);
    for (int p = 0; p < count; p++) loop_set(f, variables[p], total_combine(&n->e, totals[p], loop_load(f, places[p])));
    loop_end(f);
    for (int p = 0; p < count; p++) totals[p] = loop_get(f, variables[p]);
    Value sums[MAX_POINTS];
    for (int p = 0; p < count; p++) sums[p] = totals[p];
    loop_if(f, n->rounds.is_last);
    finish(n, tile, totals);
    loop_else(f);
    for (int p = 0; p < count; p++) loop_store(f, places[p], sums[p]);
    close_loops(n, 1);
}

static void lower_register_tile(Nest *n, const Box *box, int lanes) {
    const Kernel *kernel = n->kernel;
    RegisterTile tile = {*box, box_size(box, kernel->row_axis),
                         (int)ceil_div(box_size(box, kernel->vector_axis), lanes), lanes};
    if (kernel->kind == KERNEL_REDUCE) {
        Value totals[MAX_POINTS] = {0};
        reduce_box(n, &(Totals){tile.rows * tile.columns, lanes, .add = accumulate, .context = &tile}, box, totals);
        (n->rounds.is_last ? carry_or_finish : finish)(n, &tile, totals);
        return;
    }
    int opened = open_loops(n, &tile.box, ~axes_below(kernel->rank));
    prefetch_indexed(n, &tile.box, lanes);
    prefetch_next_step(n, &tile.box, lanes);
    store_points(n, &tile, &tile.box, NULL, tile.columns);
    close_loops(n, opened);
}

static int block_along_vectors(const Nest *n) {
    for (int i = 0; i < n->kernel->accesses.count && n->kernel->vector_axis != NO_AXIS; i++)
        if (n->e.addressings[i].blocked.scale[n->kernel->vector_axis]) return n->e.addressings[i].block;
    return 0;
}

/* A panel of a contraction's vector operand stays in cache while the loops that it does not depend on run. */
static AxisSet axes_around_panels(const Nest *n) {
    const Kernel *kernel = n->kernel;
    AxisSet axes = 0;
    for (int k = 0; k < 2 && kernel_is_contraction(kernel) && kernel->vector_axis != NO_AXIS; k++)
        for (int a = 0; a < kernel->rank && access_uses_axis(kernel_factor(kernel, k), kernel->vector_axis); a++)
            if (access_uses_axis(kernel_factor(kernel, k), a)) axes |= axis_set(a);
    return axes;
}

static int rows_at_once(const Nest *n, const Box *box, int vectors) {
    int most = tile_rows(n->target, vectors), extent = box_size(box, n->kernel->row_axis);
    for (int rows = most; n->target->compiles_slowly && 3 * rows >= 2 * most; rows--)
        if (extent % rows == 0) return rows;
    return most;
}

static void lower_panel(Nest *n, Box box, AxisSet axes, int lanes, int across) {
    const Kernel *kernel = n->kernel;
    int opened = open_loops(n, &box, axes);
    int vectors = (int)min_of(ceil_div(box_size(&box, kernel->vector_axis), lanes), across);
    for (Pieces rows = even_pieces_of(n, &box, kernel->row_axis, rows_at_once(n, &box, vectors)); next_piece(&rows);)
        for (Pieces columns = pieces_of(n, &rows.box, kernel->vector_axis, across * lanes); next_piece(&columns);)
            lower_register_tile(n, &columns.box, lanes);
    close_loops(n, opened);
}

static int panel_size(const Nest *n, int width, int tile_width) {
    if (kernel_is_contraction(n->kernel)) return CACHED_COLUMNS % tile_width ? tile_width : CACHED_COLUMNS;
    int block = block_along_vectors(n);
    return block ? block : width;
}

void lower_outer(Nest *n, const Box *whole) {
    const Kernel *kernel = n->kernel;
    Box box = *whole;
    if (n->joined_axis != NO_AXIS) {
        box.size[kernel->vector_axis] *= box.size[n->joined_axis];
        box.size[n->joined_axis] = 1;
    }
    int width = box_size(&box, kernel->vector_axis), lanes = lanes_for(n->target, width);
    int across = vectors_across(n, box_size(&box, kernel->row_axis), width);
    if (kernel->panel) across = (int)min_of(across, CACHED_COLUMNS / lanes);
    int panel = panel_size(n, width, across * lanes);
    AxisSet others = kept_axes(kernel) & ~axis_set(kernel->vector_axis) & ~axis_set(kernel->row_axis);
    AxisSet around = others & axes_around_panels(n);
    int opened = open_loops(n, &box, around);
    for (Pieces panels = pieces_of(n, &box, kernel->vector_axis, panel); next_piece(&panels);) {
        if (kernel->panel) widen_panel(n, &panels.box, lanes);
        look_ahead(n, &box, &panels.box, across * lanes);
        lower_panel(n, panels.box, others & ~around, lanes, across);
    }
    close_loops(n, opened);
}
