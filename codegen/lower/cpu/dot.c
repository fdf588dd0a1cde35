/* Reductions whose vectors run along a reduced axis. The totals of several rows are folded together into one vector, so
   that the epilogue is vectorised too. */
#include "codegen/lower/cpu/nest.h"

#include "ir/support/integers.h"

enum { MAX_CHAINS = 4, UNROLLED_WORK = 64 };

/* Several chains of additions hide each other's latency. */
static Value reduce_row(Nest *n, Box box, int lanes) {
    int axis = n->kernel->vector_axis, chains = MAX_CHAINS;
    while (chains > 1 &&
           (chains * arithmetic_work(n->kernel, false) > UNROLLED_WORK || (chains - 1) * lanes >= box.size[axis]))
        chains /= 2;
    Value totals[MAX_CHAINS];
    for (int c = 0; c < chains; c++) totals[c] = loop_variable(n->f, total_start(&n->e, lanes));
    int opened = open_loops(n, &box, ~axes_below(n->kernel->rank) & ~axis_set(axis));
    for (Chunks chunk = chunks_of(n, &box, axis, chains * lanes); next_chunk(&chunk);)
        for (int c = 0; c < chains && c * lanes < chunk.box.size[axis]; c++) {
            Point point = box_vector(n, &chunk.box, axis, lanes, c);
            loop_set(n->f, totals[c], total_add_summand(&n->e, &point, loop_get(n->f, totals[c])));
        }
    close_loops(n, opened);
    for (int c = 0; c < chains; c++) totals[c] = loop_get(n->f, totals[c]);
    for (; chains > 1; chains /= 2)
        for (int c = 0; c < chains / 2; c++) totals[c] = total_combine(&n->e, totals[c], totals[c + chains / 2]);
    return totals[0];
}

/* Gives a vector whose lane r is the total of `vectors[r]`. Each round pairs the vectors, and halves the lanes that
   belong to each row. */
static Value fold(Nest *n, Value *vectors, int count, int lanes) {
    for (int half = 1; half < lanes; half *= 2) {
        int keep[MAX_LANES], swap[MAX_LANES];
        for (int i = 0; i < lanes; i++) {
            keep[i] = i & half ? lanes + i : i;
            swap[i] = i & half ? lanes + i - half : i + half;
        }
        for (int v = 0; v < count; v += 2) {
            Value a = vectors[v], b = vectors[min_of(v + 1, count - 1)];
            vectors[v / 2] =
                total_combine(&n->e, loop_shuffle(n->f, a, b, keep, lanes), loop_shuffle(n->f, a, b, swap, lanes));
        }
        count = (count + 1) / 2;
    }
    return vectors[0];
}

static LoopAddress row_address(const Nest *n, Value array, Value row, int lanes) {
    Value index = loop_binary(n->f, LOOP_MUL, row, loop_index(n->f, lanes));
    return (LoopAddress){.array = array, .index = index, .lanes = lanes, .stride = 1};
}

static void reduce_rows(Nest *n, const Box *box, int lanes, Value *vectors) {
    LoopFunction *f = n->f;
    int axis = n->kernel->row_axis, rows = box->size[axis];
    Value array = loop_array(f, SPACE_PRIVATE, loop_type(f, total_start(&n->e, 1)).scalar, rows * lanes);
    Value row = loop_for(f, loop_index(f, 0), loop_index(f, rows), 1);
    loop_store(f, row_address(n, array, row, lanes), reduce_row(n, box_at(n, box, axis, row), lanes));
    close_loops(n, 1);
    for (int r = 0; r < rows; r++) vectors[r] = loop_load(f, row_address(n, array, loop_index(f, r), lanes));
}

static void lower_rows(Nest *n, const Box *box, int lanes) {
    int axis = n->kernel->row_axis, rows = box_size(box, axis);
    Value vectors[MAX_LANES] = {0};
    if (rows > 1) reduce_rows(n, box, lanes, vectors);
    else vectors[0] = reduce_row(n, *box, lanes);
    Value totals = fold(n, vectors, rows, lanes);
    if (rows == 1 && lanes > 1) totals = loop_lane(n->f, totals, 0);
    Point point = box_vector(n, box, axis, rows > 1 ? lanes : 1, 0);
    evaluate_stores(&n->e, &point, &totals, 1);
}

void lower_dot(Nest *n, const Box *tile) {
    const Kernel *kernel = n->kernel;
    int lanes = lanes_for(n->target, tile->size[kernel->vector_axis]);
    Box box = *tile;
    int opened = open_loops(n, &box, axes_below(kernel->rank) & ~axis_set(kernel->row_axis));
    for (Chunks rows = chunks_of(n, &box, kernel->row_axis, lanes); next_chunk(&rows);) lower_rows(n, &rows.box, lanes);
    close_loops(n, opened);
}
