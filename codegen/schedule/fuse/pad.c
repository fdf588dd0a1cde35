/* Surrounds a contraction's operand with the zeros that it would read outside, so that its loops need no masks. */
#include "codegen/schedule/fuse/fuse.h"

#include "ir/graph/rewrite.h"

enum { MAX_GROWTH = 16 }; /* beyond it, masks cost less than the zeros */

typedef struct {
    Graph *graph;
    Table views; /* a convolution and its weight gradient read the same one */
} Padder;

static void pad_operand(Padder *p, const Shape *loops, Node **operand, Map *map) {
    struct {
        int operand;
        Shape shape;
        int starts[MAX_AXES];
    } key = {(*operand)->id, {.rank = map->rank}, {0}};
    Map window = map_identity(map->rank), moved = *map;
    double elements = 1;
    for (int d = 0; d < map->rank; d++) {
        Range range = affine_range(&map->at[d], loops);
        elements *= (double)(range.high - range.low + 1);
        key.shape.dims[d] = (int)(range.high - range.low + 1);
        key.starts[d] = window.at[d].offset = (int)range.low;
        moved.at[d].offset -= (int)range.low;
    }
    if (elements > MAX_ELEMENTS || elements > MAX_GROWTH * (double)shape_elements(&(*operand)->shape)) return;
    int *view = table_at(p->graph->program->arena, &p->views, &key, sizeof key);
    if (*view < 0) *view = graph_view(p->graph, *operand, &key.shape, &window)->id;
    *operand = p->graph->nodes.items[*view];
    *map = moved;
}

static Node *pad_contraction(Padder *p, const Node *node, Node *const *images) {
    Node *args[2] = {images[node->args[0]->id], images[node->args[1]->id]};
    Map maps[2] = {node->maps[0], node->maps[1]};
    p->graph->origin = node->origin;
    for (int k = 0; k < 2; k++)
        if (!map_in_bounds(&maps[k], &node->loops, &args[k]->shape)) pad_operand(p, &node->loops, &args[k], &maps[k]);
    return graph_contract(p->graph, args[0], args[1], &node->loops, node->shape.rank, maps);
}

Graph *graph_pad_operands(const Graph *graph) {
    Rewrite rewrite = rewrite_begin(graph, graph->program->arena, graph->program->arena);
    Padder p = {.graph = rewrite.to};
    EACH (node, graph->nodes)
        rewrite.images[(*node)->id] =
            (*node)->op == OP_CONTRACT ? pad_contraction(&p, *node, rewrite.images) : rewrite_copy(&rewrite, *node);
    return rewrite_end(&rewrite);
}
