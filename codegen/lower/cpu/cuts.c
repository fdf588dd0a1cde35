/* Follows a kernel's cuts from its tile down to a block, and hands that to the kernel's form. */
#include "codegen/lower/cpu/prefetch.h"
#include "codegen/lower/first.h"
#include "codegen/lower/lower.h"

#include "ir/support/integers.h"

static void lower_block(Nest *n, const Box *block) {
    n->block = *block;
    if (n->rounds.is_first) n->rounds.next_total = loop_variable(n->f, loop_index(n->f, 0));
    if (n->kernel->kind == KERNEL_FIRST) lower_first(&n->e);
    else if (is_transposition(n->kernel)) lower_transposition(n, block);
    else if (n->kernel->vector_axis >= n->kernel->rank) lower_dot(n, block);
    else lower_outer(n, block);
    forget_loads(&n->e);
}

static void lower_cuts(Nest *n, Box box, int next);

/* The runtime runs a parallel loop, and says which round this is. */
static void lower_round(Nest *n, Box box, int number) {
    LoopFunction *f = n->f;
    Cut cut = n->kernel->cuts.items[number];
    int extent = box.size[cut.axis], tail = extent % cut.size;
    box.at[cut.axis] = tile_start(&n->e, cut.axis);
    box.size[cut.axis] = cut.size;
    Value left = loop_binary(f, LOOP_SUB, loop_index(f, extent), box.at[cut.axis].base);
    bool branches = tail && size_must_be_known(n, cut.axis);
    if (tail && !branches) {
        box.length[cut.axis] = loop_binary(f, LOOP_MIN, left, loop_index(f, cut.size));
        box.unit[cut.axis] = (int)gcd_of(tail, cut.size);
    }
    if (branches) loop_if(f, loop_binary(f, LOOP_LE, loop_index(f, cut.size), left));
    lower_cuts(n, box, number + 1);
    if (!branches) return;
    loop_else(f);
    box.size[cut.axis] = tail;
    lower_cuts(n, box, number + 1);
    loop_end(f);
}

static Value both(LoopFunction *f, Value a, Value b) { return a ? loop_binary(f, LOOP_AND, a, b) : b; }

static Rounds rounds_within(const Nest *n, const Box *whole, const Box *piece, int axis) {
    LoopFunction *f = n->f;
    Value start = position_value(f, whole->at[axis]), here = position_value(f, piece->at[axis]);
    Value end = loop_binary(f, LOOP_ADD, start, box_length(n, whole, axis));
    Value next = loop_binary(f, LOOP_ADD, here, box_length(n, piece, axis));
    if (is_clipped(n->kernel, axis)) {
        start = n->band.start;
        end = loop_binary(f, LOOP_MIN, end, n->band.end);
    }
    return (Rounds){.is_first = both(f, n->rounds.is_first, loop_binary(f, LOOP_LE, here, start)),
                    .is_last = both(f, n->rounds.is_last, loop_binary(f, LOOP_LE, end, next))};
}

/* A sum of nothing still takes one round, for its epilogue. */
static void lower_blocks(Nest *n, Box box, int next) {
    if (next == n->kernel->cuts.count) {
        lower_block(n, &box);
        return;
    }
    Cut cut = n->kernel->cuts.items[next];
    Rounds outer = n->rounds;
    bool may_be_empty = cut.kind == TREE_REDUCTION && n->e.ends[cut.axis];
    if (may_be_empty) {
        box.length[cut.axis] = loop_binary(n->f, LOOP_MAX, box.length[cut.axis], loop_index(n->f, box.unit[cut.axis]));
    }
    for (Pieces pieces = pieces_of(n, &box, cut.axis, cut.size); next_piece(&pieces); n->rounds = outer) {
        if (cut.kind == TREE_REDUCTION) n->rounds = rounds_within(n, &box, &pieces.box, cut.axis);
        if (may_be_empty) clip_box(n, &pieces.box, cut.axis);
        lower_blocks(n, pieces.box, next + 1);
    }
}

/* So far the box has been placed as in a full batch. */
static void spread_box(Nest *n, Box *box, int axis) {
    Evaluator *e = &n->e;
    Value start = position_value(n->f, box->at[axis]);
    e->chunk_starts[axis] = start;
    e->ends[axis] = spread_position(e, axis, loop_binary(n->f, LOOP_ADD, start, box_length(n, box, axis)));
    box->at[axis] = (Position){spread_position(e, axis, start), .align = n->kernel->shrinkage.steps[axis]};
}

/* The box is a tile's share of one chunk. From here on, loops stop at their ends. */
static void lower_rows_in_use(Nest *n, Box box, int next) {
    Evaluator *e = &n->e;
    int vector_axis = n->kernel->vector_axis, joined = n->joined_axis;
    for (int a = 0; a < n->kernel->loops.rank; a++) {
        if (n->kernel->spread & axis_set(a)) spread_box(n, &box, a);
        if (n->kernel->shrinkage.steps[a] && size_must_be_known(n, a)) e->ragged |= axis_set(a);
        clip_box(n, &box, a);
    }
    if (e->ragged & axis_set(joined)) {
        Value rows = length_in_use(e, joined, box.at[joined], box_length(n, &box, joined));
        e->ends[vector_axis] = loop_binary(n->f, LOOP_MUL, rows, loop_index(n->f, box.size[vector_axis]));
        e->ragged = axis_set(vector_axis);
    }
    lower_blocks(n, box, next);
    e->ragged = 0;
}

static void lower_cuts(Nest *n, Box box, int next) {
    const Cut *cut = next < n->kernel->cuts.count ? &n->kernel->cuts.items[next] : NULL;
    if (cut && cut->kind == TREE_PARALLEL) lower_round(n, box, next);
    else if (!cut || cut->kind != TREE_SERIAL || cut->axis < n->kernel->rank) lower_rows_in_use(n, box, next);
    else
        for (Pieces chunks = pieces_of(n, &box, cut->axis, cut->size); next_piece(&chunks);)
            lower_cuts(n, chunks.box, next + 1);
}

void cpu_lower(LoopFunction *f, const Kernel *kernel, const Target *target) {
    Arena arena = {0};
    Nest n = {evaluator_new(&arena, f, kernel), f, kernel, target, joined_axis(kernel, target)};
    Box whole = {0};
    for (int a = 0; a < kernel->loops.rank; a++) whole.size[a] = kernel->loops.dims[a];
    begin_fetching(&n);
    int opened = enter_band(&n);
    lower_cuts(&n, whole, 0);
    close_loops(&n, opened);
    store_peaks(&n.e);
    bool streams = false;
    EACH (access, kernel->accesses) streams |= (*access)->streamed;
    if (streams) loop_barrier(f);
    arena_free(&arena);
}
