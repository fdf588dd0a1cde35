/* Rules for views and reductions: they read through other views, merges and concatenations to what lies behind. */
#include "ir/simplify/simplify.h"

#include "ir/graph/bound.h"
#include "ir/support/integers.h"

#include <string.h>

enum { MOST_STEPS = 32 }; /* through nested concatenations, which would otherwise take quadratic time */

typedef struct {
    Node *from;
    Map map;
} Read;

/* Whether stepping off the view's `axis` to `position`, and beyond, also steps off the view's operand. */
static bool edge_is_inherited(const Node *view, int axis, int position) {
    for (int d = 0; d < view->maps->rank; d++) {
        const Affine *at = &view->maps->at[d];
        if (affine_axes(at, &view->shape) != 1U << axis) continue;
        int64_t coordinate = at->offset + (int64_t)at->scale[axis] * position;
        bool falling = (at->scale[axis] > 0) == (position < 0);
        if (falling ? coordinate < 0 : coordinate >= view->args[0]->shape.dims[d]) return true;
    }
    return false;
}

static bool read_through_view(Read *read, const Shape *loops) {
    const Node *view = read->from;
    for (int d = 0; d < view->shape.rank; d++) {
        Range range = affine_range(&read->map.at[d], loops);
        int size = view->shape.dims[d];
        if (range.low < 0 && !edge_is_inherited(view, d, -1)) return false;
        if (range.high >= size && !edge_is_inherited(view, d, size)) return false;
    }
    *read = (Read){view->args[0], map_compose(view->maps, &read->map)};
    return true;
}

/* Takes the last digit off a coordinate, if that is affine. */
static bool take_digit(Affine *coordinate, int radix, const Shape *loops, Affine *digit) {
    *digit = (Affine){0};
    for (int a = 0; a < loops->rank; a++) {
        digit->scale[a] = coordinate->scale[a] % radix;
        coordinate->scale[a] /= radix;
    }
    Range range = affine_range(digit, loops);
    int high = (int)floor_div(coordinate->offset + range.low, radix);
    digit->offset = coordinate->offset - high * radix;
    coordinate->offset = high;
    return range.high + digit->offset < radix;
}

static bool read_through_merge(Read *read, const Shape *loops) {
    const Node *merge = read->from;
    Read parts = {merge->args[0], {.rank = merge->args[0]->shape.rank}};
    Map merged = read->map;
    unsigned joins = merge_joins(merge);
    for (int a = parts.map.rank - 1, d = merged.rank - 1; a >= 0; a--)
        if (!(joins >> a & 1)) parts.map.at[a] = merged.at[d--];
        else if (!take_digit(&merged.at[d], parts.from->shape.dims[a], loops, &parts.map.at[a])) return false;
    *read = parts;
    return true;
}

static bool read_through_concat(const Simplifier *s, Read *read, const Shape *loops) {
    const Node *concat = read->from;
    const int *starts = known_of(s, concat)->starts;
    Range range = affine_range(&read->map.at[concat->axis], loops);
    int piece = 0;
    for (int end = concat->arg_count; end - piece > 1;) {
        int middle = (piece + end) / 2;
        *(starts[middle] <= range.low ? &piece : &end) = middle;
    }
    if (piece + 1 < concat->arg_count && range.high >= starts[piece + 1]) return false;
    read->from = concat->args[piece];
    read->map.at[concat->axis].offset -= starts[piece];
    return true;
}

static Read resolve(const Simplifier *s, Read read, const Shape *loops) {
    bool moved = true;
    for (int step = 0; moved && step < MOST_STEPS; step++) {
        Op op = read.from->op;
        moved = op == OP_VIEW    ? read_through_view(&read, loops)
                : op == OP_MERGE ? read_through_merge(&read, loops)
                                 : op == OP_CONCAT && read_through_concat(s, &read, loops);
    }
    return read;
}

/* Whether it reads the same number everywhere. */
static bool reads_constant(const Read *read, const Shape *loops, double *number) {
    Shape box;
    int first[MAX_AXES];
    *number = 0;
    if (!map_box(&read->map, loops, &read->from->shape, &box, first)) return true;
    *number = read->from->number;
    return read->from->op == OP_CONSTANT && (*number == 0 || map_in_bounds(&read->map, loops, &read->from->shape));
}

static bool maps_equal(const Map *a, const Map *b) { return memcmp(a, b, sizeof *a) == 0; }

static Node *simplify_view(Simplifier *s, const Node *view, const Read *read) {
    const Shape *shape = &view->shape;
    Map identity = map_identity(shape->rank);
    identity = map_normalize(&identity, shape);
    if (shape_equal(shape, &read->from->shape) && maps_equal(&read->map, &identity)) return read->from;
    if (read->from->op != OP_IOTA || !map_in_bounds(&read->map, shape, &read->from->shape)) return NULL;
    Affine position = affine_compose(&read->from->maps->at[0], &read->map);
    return simplify(s, graph_iota(s->graph, shape, &position));
}

static Node *fold_constant(Simplifier *s, const Node *node, double number) {
    for (int a = node->shape.rank; node->op == OP_SUM && a < node->loops.rank; a++)
        number = op_evaluate(OP_MUL, node->dtype, number, node->loops.dims[a], 0);
    return simple_constant(s, node, number);
}

/* A contraction with nothing to sum stays one until the last round, so that several can still be stacked. */
static Node *drop_reduction(Simplifier *s, const Node *node, const Read *reads) {
    if (node->op == OP_CONTRACT && !s->last_round) return NULL;
    Node *first = simple_view(s, reads[0].from, &node->shape, &reads[0].map);
    if (node->op != OP_CONTRACT) return first;
    return simple_binary(s, OP_MUL, first, simple_view(s, reads[1].from, &node->shape, &reads[1].map));
}

/* Its own axes, and the reduced ones that make a difference. */
static unsigned needed_axes(const Node *node) {
    unsigned own = (1U << node->shape.rank) - 1;
    return own | (node->op == OP_MAX ? map_axes(node->maps, &node->loops) : shape_axes(&node->loops));
}

static Node *rebuild(Simplifier *s, const Node *node, const Shape *loops, Bound bound, const Read *reads) {
    Node *x = reads[0].from;
    int rank = node->shape.rank;
    Map maps[] = {reads[0].map, reads[1].map};
    Node *rebuilt = node->op == OP_CONTRACT ? graph_contract(s->graph, x, reads[1].from, loops, rank, maps)
                                            : graph_reduce(s->graph, node->op, x, loops, rank, maps);
    return simplify(s, with_bound(rebuilt, bound));
}

Node *simplify_mapped(Simplifier *s, Node *node) {
    Shape loops;
    Map kept = map_restrict(&node->loops, needed_axes(node), &loops);
    kept = map_normalize(&kept, &loops);
    Read reads[2] = {{node->args[0]}, {node->args[0]}};
    bool changed = loops.rank < node->loops.rank;
    for (int k = 0; k < node->arg_count; k++) {
        reads[k] = resolve(s, (Read){node->args[k], map_compose(&node->maps[k], &kept)}, &loops);
        changed |= reads[k].from != node->args[k] || !maps_equal(&reads[k].map, &node->maps[k]);
    }
    if (changed) return rebuild(s, node, &loops, bound_restrict(node->bound, needed_axes(node)), reads);

    double number;
    if (node->op != OP_CONTRACT && !node->bound.step && reads_constant(reads, &loops, &number))
        return fold_constant(s, node, number);
    if (node->op == OP_VIEW) return simplify_view(s, node, reads);
    return loops.rank == node->shape.rank ? drop_reduction(s, node, reads) : NULL;
}

static bool repeats_nothing(const Node *view) {
    for (int d = 0; d < view->maps->rank; d++)
        if (__builtin_popcount(affine_axes(&view->maps->at[d], &view->shape)) > 1) return false;
    return map_axes(view->maps, &view->shape) == shape_axes(&view->shape);
}

Node *reorder_reduction(Simplifier *s, const Node *old) {
    if (old->op != OP_VIEW || !op_is_reduction(old->args[0]->op) || s->rewrite.uses[old->args[0]->id] > 1) return NULL;
    const Node *reduction = old->args[0];
    int reduced = reduction->loops.rank - reduction->shape.rank;
    if (old->shape.rank + reduced > MAX_AXES || !repeats_nothing(old) ||
        !map_in_bounds(old->maps, &old->shape, &reduction->shape))
        return NULL;

    Shape loops = old->shape;
    Map order = *old->maps;
    for (int a = reduction->shape.rank; a < reduction->loops.rank; a++) {
        order.at[order.rank++] = affine_axis(loops.rank);
        loops.dims[loops.rank++] = reduction->loops.dims[a];
    }
    Read reads[2] = {{0}};
    for (int k = 0; k < reduction->arg_count; k++)
        reads[k] = (Read){s->rewrite.images[reduction->args[k]->id], map_compose(&reduction->maps[k], &order)};
    Node model = *reduction;
    model.shape = old->shape;
    s->graph->origin = reduction->origin;
    Bound bound = {reduction->bound.axis + old->shape.rank - reduction->shape.rank, reduction->bound.step};
    return rebuild(s, &model, &loops, bound, reads);
}
