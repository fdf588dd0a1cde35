/* Follows a kernel's cuts from its tile down to a block, and hands that to the kernel's form. */
#include "codegen/lower/cpu/nest.h"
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
    return (Rounds){.is_first = both(f, n->rounds.is_first, loop_binary(f, LOOP_EQ, here, start)),
                    .is_last = both(f, n->rounds.is_last, loop_binary(f, LOOP_EQ, next, end))};
}

static void lower_cuts(Nest *n, Box box, int next) {
    if (next == n->kernel->cuts.count) {
        lower_block(n, &box);
        return;
    }
    Cut cut = n->kernel->cuts.items[next];
    if (cut.kind == TREE_PARALLEL) {
        lower_round(n, box, next);
        return;
    }
    Rounds outer = n->rounds;
    for (Pieces pieces = pieces_of(n, &box, cut.axis, cut.size); next_piece(&pieces); n->rounds = outer) {
        if (cut.kind == TREE_REDUCTION) n->rounds = rounds_within(n, &box, &pieces.box, cut.axis);
        lower_cuts(n, pieces.box, next + 1);
    }
}

void cpu_lower(LoopFunction *f, const Kernel *kernel, const Target *target) {
    Arena arena = {0};
    Nest n = {evaluator_new(&arena, f, kernel), f, kernel, target, joined_axis(kernel, target)};
    Box whole = {0};
    for (int a = 0; a < kernel->loops.rank; a++) whole.size[a] = kernel->loops.dims[a];
    lower_cuts(&n, whole, 0);
    store_peaks(&n.e);
    bool streams = false;
    EACH (access, kernel->accesses) streams |= (*access)->streamed;
    if (streams) loop_barrier(f);
    arena_free(&arena);
}
