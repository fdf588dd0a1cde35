/* Groups all-reduces into as few exchanges as their dependences allow. Each waits as long as it can, so the weight
   gradients of all layers travel together, after the exchanges that batch statistics need on the way. */
#include "ir/graph/rewrite.h"
#include "ir/passes.h"
#include "ir/support/integers.h"

/* For each node, the most all-reduces on any path from it, its own included. Returns the most of all. */
static int count_exchanges_ahead(const Graph *graph, int *ahead) {
    int most = 0;
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        ahead[id] += node->op == OP_ALL_REDUCE;
        most = (int)max_of(most, ahead[id]);
        for (int k = 0; k < node->arg_count; k++)
            ahead[node->args[k]->id] = (int)max_of(ahead[node->args[k]->id], ahead[id]);
    }
    return most;
}

Graph *graph_group_exchanges(const Graph *graph) {
    Arena scratch = {0};
    int *ahead = NEW(&scratch, int, graph->nodes.count), *behind = NEW(&scratch, int, graph->nodes.count);
    int count = count_exchanges_ahead(graph, ahead);
    NodeList *phases = NEW(&scratch, NodeList, 2 * count + 1); /* work, an exchange, work, ... */
    EACH (member, graph->nodes) {
        const Node *node = *member;
        bool travels = node->op == OP_ALL_REDUCE;
        int *done = &behind[node->id];
        for (int k = 0; k < node->arg_count; k++) *done = (int)max_of(*done, behind[node->args[k]->id]);
        if (travels) *done = count + 1 - ahead[node->id];
        PUSH(&scratch, phases[2 * *done - travels], *member);
    }
    Rewrite rewrite = rewrite_begin(graph, graph->arena, &scratch);
    for (int phase = 0; phase <= 2 * count; phase++)
        EACH (node, phases[phase]) {
            Node *copy = rewrite.images[(*node)->id] = rewrite_copy(&rewrite, *node);
            if (copy->op == OP_ALL_REDUCE) copy->number = behind[(*node)->id];
        }
    Graph *grouped = rewrite_end(&rewrite);
    arena_free(&scratch);
    return grouped;
}
