#include "codegen/schedule/fuse/prepare.h"

#include "ir/graph/rewrite.h"
#include "ir/support/integers.h"

/* As many as keep the dense work on them small beside the scattering. */
static int private_tables(const Node *scatter, const CpuCosts *cpu) {
    const Shape *values = &scatter->args[0]->shape;
    int length = values->dims[scatter->axis], tables = 1;
    int64_t row = shape_elements(values) / length;
    double scattering = (double)length * (cpu->scattered_row + (double)row * sizeof(float) * cpu->far_byte);
    double each_table = (double)shape_elements(&scatter->shape) * sizeof(float) * cpu->far_byte + cpu->barrier;
    while (2 * tables <= cpu->most_tables && length % (2 * tables) == 0 &&
           2 * tables * each_table <= cpu->tables_share * scattering)
        tables *= 2;
    return values->rank < MAX_AXES - 1 && shape_elements(&scatter->shape) <= MAX_ELEMENTS / tables ? tables : 1;
}

static Node *in_runs(Graph *graph, Node *x, int axis, int runs) {
    Shape shape = shape_insert(&x->shape, 0, runs);
    Map map = {.rank = x->shape.rank};
    for (int d = 0; d < map.rank; d++) map.at[d] = affine_axis(d + 1);
    map.at[axis].scale[0] = shape.dims[axis + 1] /= runs;
    return graph_view(graph, x, &shape, &map);
}

/* A long scatter adds runs of its values to tables of their own, which are then summed. */
static Node *prepare_scatter(Preparer *p, const Node *node, Node *const *args) {
    int tables = private_tables(node, p->costs), rank = node->shape.rank;
    if (tables == 1) return graph_scatter_add(p->graph, args[0], args[1], node->axis, &node->shape);
    Shape shape = shape_insert(&node->shape, 0, tables), loops = shape_insert(&node->shape, rank, tables);
    Node *values = in_runs(p->graph, args[0], node->axis, tables);
    Node *index = in_runs(p->graph, args[1], node->axis, tables);
    Map map = {rank + 1, {affine_axis(rank)}};
    for (int d = 0; d < rank; d++) map.at[d + 1] = affine_axis(d);
    Node *parts = graph_scatter_add(p->graph, values, index, node->axis + 1, &shape);
    return graph_reduce(p->graph, OP_SUM, parts, &loops, rank, &map);
}

static Node *prepare_contraction(Preparer *p, const Node *node, Node *const *args) {
    Node *fast = winograd_contraction(p, node, args);
    return fast ? fast : padded_contraction(p, args, node->maps, &node->loops, node->shape.rank);
}

Graph *graph_prepare_for_cpu(const Graph *graph, const Target *target) {
    Rewrite rewrite = rewrite_begin(graph, graph->program->arena, graph->program->arena);
    Preparer p = {rewrite.to, &target->costs};
    EACH (member, graph->nodes) {
        const Node *node = *member;
        if (node->op != OP_CONTRACT && node->op != OP_SCATTER_ADD) {
            rewrite.images[node->id] = rewrite_copy(&rewrite, node);
            continue;
        }
        Node *args[2] = {rewrite.images[node->args[0]->id], rewrite.images[node->args[1]->id]};
        p.graph->origin = node->origin;
        rewrite.images[node->id] = (node->op == OP_CONTRACT ? prepare_contraction : prepare_scatter)(&p, node, args);
    }
    return rewrite_end(&rewrite);
}
