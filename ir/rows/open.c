/* Opens a graph to fewer rows, in the way that bound.h describes. Most nodes stay as they are. A reduction over rows
   gets a bound, a number that counts them is computed at run time, and elements whose places depend on that count are
   gathered. */
#include "ir/graph/bound.h"
#include "ir/graph/rewrite.h"
#include "ir/passes.h"
#include "ir/rows/growth.h"

#include <string.h>

enum { NOWHERE = -1 }; /* a position that reads 0 and writes nothing */

typedef struct {
    Rewrite rewrite;
    const Graph *from;
    Graph *graph;
} Opener;

static unsigned growing_axes(const Shape *growth) {
    unsigned axes = 0;
    for (int a = 0; a < growth->rank; a++) axes |= (unsigned)(growth->dims[a] != 0) << a;
    return axes;
}

static Node *counted_like(Graph *graph, const Node *model, int full, int step) {
    return graph_broadcast(graph, graph_counted(graph, full, step), &model->shape);
}

static Node *open_constant(const Opener *o, Node *node, NumberGrowth growth) {
    Graph *graph = o->graph;
    if (growth.step) return graph_cast(graph, counted_like(graph, node, (int)node->number, growth.step), node->dtype);
    if (!growth.power) return node;
    Node *rows = graph_cast(graph, counted_like(graph, node, graph->rows, 1), DTYPE_F32);
    Node *share = graph_binary_number(graph, OP_DIV, rows, graph->rows);
    return graph_binary(graph, OP_MUL, graph_binary_number(graph, OP_POW, share, growth.power), node);
}

static bool changes(const Affine *growth, const Shape *loops) { return growth->offset || affine_axes(growth, loops); }

static Node *growing_iota(Graph *graph, const Shape *shape, const Affine *full, const Affine *growth) {
    Node *iota = graph_iota(graph, shape, full);
    if (!changes(growth, shape)) return iota;
    Node *more = counted_like(graph, iota, 0, 1);
    return graph_binary(graph, OP_ADD, iota, graph_binary(graph, OP_MUL, graph_iota(graph, shape, growth), more));
}

/* The positions, with NOWHERE for those past the end of an axis that is `full` long and grows by `step`. */
static Node *within(Graph *graph, Node *positions, int full, int step) {
    if (!step) return positions;
    Node *inside = graph_binary(graph, OP_LT, positions, counted_like(graph, positions, full, step));
    return graph_select(graph, inside, positions, graph_constant_like(graph, positions, NOWHERE));
}

static Node *flattened(Graph *graph, Node *x) {
    return graph_reshape(graph, x, &(Shape){1, {(int)shape_elements(&x->shape)}});
}

/* The slices of `x` along an axis, at a vector of positions. */
static Node *slices_at(Graph *graph, Node *x, int axis, Node *positions) {
    Shape shape = x->shape;
    shape.dims[axis] = positions->shape.dims[0];
    return graph_gather(graph, x, graph_view(graph, positions, &shape, &(Map){1, {affine_axis(axis)}}), axis);
}

/* Moves each slice of `x` along an axis to its place, or drops it if that is NOWHERE. */
static Node *slices_moved(Graph *graph, Node *x, int axis, Node *places) {
    Node *own = graph_iota(graph, &places->shape, &(Affine){{1}});
    return slices_at(graph, x, axis, graph_scatter_add(graph, own, places, 0, &places->shape));
}

/* Joining these parts leaves gaps, unless only the outermost grows. */
static Node *close_gaps(Graph *graph, Node *joined, int axis, const Shape *parts, const Shape *growth) {
    unsigned growing = growing_axes(growth), axes = shape_axes(parts) | growing;
    if (!(growing & (axes - 1))) return joined;
    Node *places = graph_constant(graph, DTYPE_I32, parts, 0);
    for (int a = 0; a < parts->rank; a++) {
        Affine along = affine_axis(a);
        places = graph_binary(graph, OP_MUL, places, counted_like(graph, places, parts->dims[a], growth->dims[a]));
        places = graph_binary(graph, OP_ADD, places, graph_iota(graph, parts, &along));
    }
    for (int a = 0; a < parts->rank; a++) places = graph_fill_past(graph, places, (Bound){a, growth->dims[a]}, NOWHERE);
    return slices_moved(graph, joined, axis, flattened(graph, places));
}

static Node *open_merge(const Opener *o, const Node *old, Node *node) {
    Shape growth = shape_growth(o->from, old->args[0]);
    for (int d = 0; d < old->shape.rank; d++) {
        Shape parts = {0}, parts_growth = {0};
        for (int a = 0; a < growth.rank; a++) {
            if (!old->maps->at[d].scale[a]) continue;
            parts.dims[parts.rank++] = old->args[0]->shape.dims[a];
            parts_growth.dims[parts_growth.rank++] = growth.dims[a];
        }
        node = close_gaps(o->graph, node, d, &parts, &parts_growth);
    }
    return node;
}

static Node *open_concat(const Opener *o, const Node *old, Node *node) {
    int axis = old->axis, last = old->arg_count - 1;
    if (shape_growth(o->from, old).dims[axis] == shape_growth(o->from, old->args[last]).dims[axis]) return node;
    Node **places = NEW(o->rewrite.scratch, Node *, old->arg_count);
    Affine start = affine_axis(0), growth = {0};
    for (int k = 0; k <= last; k++) {
        int length = old->args[k]->shape.dims[axis], step = shape_growth(o->from, old->args[k]).dims[axis];
        Node *positions = growing_iota(o->graph, &(Shape){1, {length}}, &start, &growth);
        places[k] = graph_fill_past(o->graph, positions, (Bound){0, step}, NOWHERE);
        start.offset += length;
        growth.offset += step;
    }
    return slices_moved(o->graph, node, axis, graph_concat(o->graph, places, old->arg_count, 0));
}

/* One coordinate at which a mapped node reads an operand, and how long the operand is there. */
typedef struct {
    Affine at, growth;
    int size, step;
} Coordinate;

/* Its range is linear in the rows, so the two ends decide. */
static bool reads_unused(const Opener *o, const Node *old, const Coordinate *c) {
    if (!c->step) return false;
    int more = 1 - o->from->rows;
    Shape growth = loops_growth(o->from, old), fewest = shape_grown(&old->loops, &growth, more);
    return affine_range(&c->at, &old->loops).high >= c->size ||
           affine_range(&c->at, &fewest).high >= c->size + c->step * more;
}

/* Windows that overlap may later share their work, as in Winograd's transform. A result then takes in what lies just
   past its own window, so the unused rows must hold zeros. */
static bool slides_over_rows(const Shape *loops, const Coordinate *c) {
    Shape box;
    map_restrict(loops, affine_axes(&c->at, loops), &box);
    Range range = affine_range(&c->at, loops);
    return c->step && shape_elements(&box) > range.high - range.low + 1;
}

/* Gathers a slice for each point of the loops that the coordinate follows. Returns the coordinate to read those at. */
static Affine gather_coordinate(Graph *graph, const Shape *loops, const Coordinate *c, int axis, Node **operand) {
    unsigned axes = affine_axes(&c->at, loops) | affine_axes(&c->growth, loops);
    Shape box;
    Map restriction = map_restrict(loops, axes, &box);
    Affine at = affine_compose(&c->at, &restriction), growth = affine_compose(&c->growth, &restriction), flat = {0};
    Node *positions = within(graph, growing_iota(graph, &box, &at, &growth), c->size, c->step);
    *operand = slices_at(graph, *operand, axis, flattened(graph, positions));
    for (int a = loops->rank - 1, stride = 1; a >= 0; a--)
        if (axes >> a & 1) flat.scale[a] = stride, stride *= loops->dims[a];
    return flat;
}

/* A reduction has one bound, for the outermost of its loops that grow. Any others are masked. */
static Node *bound_reduction(Graph *graph, Node *node, const Shape *growth) {
    for (int a = node->loops.rank - 1; a >= node->shape.rank; a--)
        if (growth->dims[a]) node = with_bound(graph_mask_bound(graph, node), (Bound){a, growth->dims[a]});
    return node;
}

static Node *open_mapped(const Opener *o, const Node *old, Node *node) {
    Node *args[2] = {0};
    Map maps[2] = {{0}};
    for (int k = 0; k < old->arg_count; k++) {
        Shape steps = shape_growth(o->from, old->args[k]);
        Map growth = map_growth(o->from, old, k);
        args[k] = node->args[k];
        maps[k] = old->maps[k];
        for (int d = 0; d < growth.rank; d++) {
            Coordinate c = {maps[k].at[d], growth.at[d], .size = args[k]->shape.dims[d], .step = steps.dims[d]};
            if (changes(&c.growth, &old->loops) || reads_unused(o, old, &c))
                maps[k].at[d] = gather_coordinate(o->graph, &old->loops, &c, d, &args[k]);
            else if (args[k]->dtype == DTYPE_F32 && slides_over_rows(&old->loops, &c))
                args[k] = graph_fill_past(o->graph, args[k], (Bound){d, c.step}, 0);
        }
    }
    if (memcmp((const void *)args, (const void *)node->args, (size_t)old->arg_count * sizeof(Node *)) != 0) {
        node = graph_copy(o->graph, node, args);
        node->maps = program_share_maps(o->graph->program, maps, old->arg_count);
    }
    Shape growth = loops_growth(o->from, old);
    return bound_reduction(o->graph, node, &growth);
}

static Node *with_index(Graph *graph, const Node *node, Node *index) {
    Node *copy = graph_copy(graph, node, node->args);
    copy->args[1] = index;
    return copy;
}

static Node *open_gather(const Opener *o, const Node *old, Node *node) {
    int step = shape_growth(o->from, old->args[0]).dims[old->axis];
    return with_index(o->graph, node, within(o->graph, node->args[1], old->args[0]->shape.dims[old->axis], step));
}

/* Unused rows write nothing, unless they would write to unused rows. */
static Node *open_scatter(const Opener *o, const Node *old, Node *node) {
    Shape growth = shape_growth(o->from, old->args[1]), own = shape_growth(o->from, old);
    Node *index = node->args[1];
    for (int a = 0; a < growth.rank; a++)
        if (a == old->axis || growth.dims[a] != own.dims[a] || index->shape.dims[a] != old->shape.dims[a])
            index = graph_fill_past(o->graph, index, (Bound){a, growth.dims[a]}, NOWHERE);
    return with_bound(with_index(o->graph, node, index), (Bound){old->axis, growth.dims[old->axis]});
}

static Node *open_node(const Opener *o, const Node *old) {
    if (old->op == OP_DETACH || old->op == OP_CUSTOM) return o->rewrite.images[old->args[0]->id];
    Node *node = rewrite_copy(&o->rewrite, old);
    o->graph->origin = old->origin;
    if (op_is_mapped(old->op)) return open_mapped(o, old, node);
    switch (old->op) {
    case OP_CONSTANT: return open_constant(o, node, number_growth(o->from, old));
    case OP_IOTA: {
        Map growth = map_growth(o->from, old, 0);
        return growing_iota(o->graph, &old->shape, &old->maps->at[0], &growth.at[0]);
    }
    case OP_MERGE: return open_merge(o, old, node);
    case OP_CONCAT: return open_concat(o, old, node);
    case OP_GATHER: return open_gather(o, old, node);
    case OP_SCATTER:
    case OP_SCATTER_ADD: return open_scatter(o, old, node);
    case OP_FIRST: return with_bound(node, (Bound){0, shape_growth(o->from, old).dims[0]});
    default: return node;
    }
}

/* The host reads an output as a dense tensor of its true shape. */
static void open_output(const Opener *o, const Output *old, Output *output) {
    Node *value = output->value;
    output->growth = shape_growth(o->from, old->value);
    if (growing_axes(&output->growth) <= 1) return;
    Node *dense = close_gaps(o->graph, flattened(o->graph, value), 0, &value->shape, &output->growth);
    output->value = graph_reshape(o->graph, dense, &value->shape);
}

/* A check has one bound too. A 0 passes any of them. */
static void open_check(const Opener *o, const Check *old, Check *check) {
    Shape growth = shape_growth(o->from, old->value);
    check->value = within(o->graph, check->value, old->limit, limit_growth(o->from, old));
    for (int a = growth.rank - 1; a >= 0 && check->value->dtype != DTYPE_U8; a--) {
        if (!growth.dims[a]) continue;
        check->value = graph_fill_past(o->graph, check->value, check->bound, 0);
        check->bound = (Bound){a, growth.dims[a]};
    }
}

const Graph *graph_open_rows(const Graph *graph) {
    if (!graph->twin) return graph;
    Arena scratch = {0};
    Opener o = {rewrite_begin(graph, graph->arena, &scratch), .from = graph};
    o.graph = o.rewrite.to;
    graph_bounding_counter(graph);
    EACH (node, graph->nodes)
        if (o.rewrite.uses[(*node)->id]) o.rewrite.images[(*node)->id] = open_node(&o, *node);
    Graph *open = rewrite_end(&o.rewrite);
    open->origin = (Origin){.operation = "guard"};
    for (int i = 0; i < graph->outputs.count; i++) open_output(&o, &graph->outputs.items[i], &open->outputs.items[i]);
    for (int i = 0; i < graph->checks.count; i++) open_check(&o, &graph->checks.items[i], &open->checks.items[i]);
    arena_free(&scratch);
    return open;
}
