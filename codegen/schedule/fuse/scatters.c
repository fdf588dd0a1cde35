/* Other ways to add values into a table, for when it has far more rows than they touch, or far fewer. */
#include "codegen/schedule/fuse/prepare.h"

#include "ir/graph/bound.h"
#include "ir/support/integers.h"

/* As many as keep the dense work on them small beside the scattering. */
static int private_tables(const Node *scatter, const CpuCosts *cpu) {
    const Shape *values = &scatter->args[0]->shape;
    int length = values->dims[scatter->axis], tables = 1;
    int64_t row = shape_elements(values) / length;
    double scattering = (double)length * (cpu->scattered_row + (double)row * sizeof(float) * cpu->far_byte);
    double each_table = (double)shape_elements(&scatter->shape) * sizeof(float) * cpu->far_byte + cpu->barrier;
    while (2 * tables <= cpu->most_tables && (length | scatter->bound.step) % (2 * tables) == 0 &&
           2 * tables * each_table <= cpu->tables_share * scattering)
        tables *= 2;
    return values->rank < MAX_AXES - 2 && shape_elements(&scatter->shape) <= MAX_ELEMENTS / tables ? tables : 1;
}

/* Whether a scatter has one index for each slice of its values. */
static bool moves_whole_rows(const Node *index, int axis) {
    return index->op == OP_VIEW && map_axes(index->maps, &index->shape) == 1U << axis;
}

static Node *row_positions(Graph *graph, Node *index, int axis) {
    Map along = {.rank = index->shape.rank};
    along.at[axis] = affine_axis(0);
    return graph_view(graph, index, &(Shape){1, {index->shape.dims[axis]}}, &along);
}

/* If the axis may end early, each run takes its piece of every row of the batch, and so keeps its part of the work.
   Merging those lays them side by side. */
static Node *in_runs(Graph *graph, Node *x, int axis, int row, int runs) {
    Shape pieces = shape_insert(&x->shape, axis, x->shape.dims[axis] / row), shape = shape_insert(&pieces, 0, runs);
    Map map = {.rank = x->shape.rank};
    for (int d = 0; d < map.rank; d++) map.at[d] = affine_axis(d + (d < axis ? 1 : 2));
    map.at[axis].scale[0] = shape.dims[axis + 2] = row / runs;
    map.at[axis].scale[axis + 1] = row;
    return graph_merge(graph, graph_view(graph, x, &shape, &map), 1U << (axis + 2));
}

/* A long scatter adds runs of its values to tables of their own, which are then summed. */
static Node *scatter_in_runs(Preparer *p, const Node *node, Node *const *args, int tables) {
    int rank = node->shape.rank;
    Shape shape = shape_insert(&node->shape, 0, tables), loops = shape_insert(&node->shape, rank, tables);
    int axis = node->axis, row = node->bound.step ? node->bound.step : args[0]->shape.dims[axis];
    Node *values = in_runs(p->graph, args[0], axis, row, tables), *index;
    if (moves_whole_rows(args[1], axis)) {
        index = in_runs(p->graph, row_positions(p->graph, args[1], axis), 0, row, tables);
        index = graph_view(p->graph, index, &values->shape, &(Map){2, {affine_axis(0), affine_axis(axis + 1)}});
    } else {
        index = in_runs(p->graph, args[1], axis, row, tables);
    }
    Map map = {rank + 1, {affine_axis(rank)}};
    for (int d = 0; d < rank; d++) map.at[d + 1] = affine_axis(d);
    Bound bound = {axis + 1, node->bound.step / tables};
    Node *parts = with_bound(graph_scatter_add(p->graph, values, index, axis + 1, &shape), bound);
    return graph_reduce(p->graph, OP_SUM, parts, &loops, rank, &map);
}

/* Whether whole rows go into a table that is large beside the cache, and of which most stays zero. */
static bool touches_few_rows(const Node *scatter, const CpuCosts *cpu) {
    const Node *index = scatter->args[1];
    int axis = scatter->axis, rows = scatter->shape.dims[axis];
    int64_t elements = shape_elements(&scatter->shape);
    return moves_whole_rows(index, axis) &&
           shape_elements(&index->shape) / index->shape.dims[axis] == elements / rows &&
           axis + 1 < scatter->shape.rank && index->shape.dims[axis] <= cpu->touched_share * rows &&
           (double)elements * sizeof(float) > cpu->cache_bytes / 4;
}

static Node *spread_along(Graph *graph, Node *vector, const Shape *shape, int axis) {
    return graph_view(graph, vector, shape, &(Map){1, {affine_axis(axis)}});
}

/* Such a table is never stored. The values of each row are summed in the place of their first, and the table's readers
   look its rows up there. A row that got none has the place -1, and so reads as zeros. */
static Node *look_up_sums(Graph *graph, const Node *node, Node *const *args) {
    int axis = node->axis;
    const Shape *shape = &args[0]->shape;
    Shape list = {1, {shape->dims[axis]}}, rows = {1, {node->shape.dims[axis]}};
    Bound listed = {0, node->bound.step};
    Node *positions = row_positions(graph, args[1], axis), *first = with_bound(graph_first(graph, positions), listed);
    Node *sums = graph_scatter_add(graph, args[0], spread_along(graph, first, shape, axis), axis, shape);

    Node *leads = graph_binary(graph, OP_EQ, first, graph_iota(graph, &list, &(Affine){{1}}));
    Node *distinct = graph_select(graph, leads, positions, graph_constant_like(graph, positions, -1));
    Node *places = graph_scatter(graph, graph_constant(graph, DTYPE_I32, &rows, -1), distinct, first, 0);
    return graph_gather(graph, with_bound(sums, node->bound),
                        spread_along(graph, with_bound(places, listed), &node->shape, axis), axis);
}

Node *prepare_scatter(Preparer *p, const Node *node, Node *const *args) {
    if (touches_few_rows(node, p->costs)) return look_up_sums(p->graph, node, args);
    int tables = private_tables(node, p->costs);
    if (tables > 1) return scatter_in_runs(p, node, args, tables);
    return with_bound(graph_scatter_add(p->graph, args[0], args[1], node->axis, &node->shape), node->bound);
}
