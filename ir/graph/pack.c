/* The counts of nodes and checks come first. Each node is followed by the numbers of the operands that its value needs,
   and then by its maps and its data. */
#include "ir/graph/pack.h"

#include "ir/graph/rewrite.h"

#include <stdio.h>
#include <stdlib.h>

static size_t data_bytes(const Node *node) {
    return node->op == OP_LITERAL ? (size_t)(shape_elements(&node->shape) * dtype_size(node->dtype)) : 0;
}

static void put(FILE *out, const void *data, size_t bytes) {
    if (bytes) fwrite(data, bytes, 1, out);
}

Bytes graph_pack_checks(Arena *arena, const Graph *graph) {
    const Graph *live = graph_copy_live(graph, arena, arena);
    Bytes packed = {0};
    FILE *out = open_memstream(&packed.data, &packed.size);
    put(out, (int[]){live->nodes.count, live->checks.count}, 2 * sizeof(int));
    EACH (item, live->nodes) {
        const Node *node = *item;
        put(out, node, sizeof *node);
        for (int k = 0; k < node_value_arity(node); k++) put(out, &node->args[k]->id, sizeof(int));
        put(out, node->maps, (size_t)node_map_count(node) * sizeof(Map));
        put(out, node->data, data_bytes(node));
    }
    EACH (check, live->checks) {
        put(out, check, sizeof *check);
        put(out, &check->value->id, sizeof(int));
    }
    fclose(out);
    Bytes kept = {arena_copy(arena, packed.data, packed.size), packed.size};
    free(packed.data);
    return kept;
}

static void *take(Graph *graph, Bytes *packed, size_t bytes) {
    packed->data += bytes;
    return bytes ? arena_copy(graph->arena, packed->data - bytes, bytes) : NULL;
}

static Node *take_use(Graph *graph, Bytes *packed) {
    return graph->nodes.items[*(int *)take(graph, packed, sizeof(int))];
}

void graph_unpack_checks(Graph *graph, Bytes packed) {
    const int *counts = take(graph, &packed, 2 * sizeof(int));
    for (int id = 0; id < counts[0]; id++) {
        Node *node = take(graph, &packed, sizeof *node);
        node->args = NEW(graph->arena, Node *, node->arg_count);
        for (int k = 0; k < node_value_arity(node); k++) node->args[k] = take_use(graph, &packed);
        node->maps = take(graph, &packed, (size_t)node_map_count(node) * sizeof(Map));
        node->data = take(graph, &packed, data_bytes(node));
        node->origin = (Origin){.operation = ""};
        node->rule = (GradientRule){0};
        PUSH(graph->arena, graph->nodes, node);
    }
    for (int c = 0; c < counts[1]; c++) {
        Check *check = take(graph, &packed, sizeof *check);
        check->value = take_use(graph, &packed);
        check->problem = "";
        PUSH(graph->arena, graph->checks, *check);
    }
}
