/* Cached plans are found by this digest, so it must cover each field of graph.h that a pass reads. */
#include "ir/graph/graph.h"

#if UINTPTR_MAX == UINT64_MAX
_Static_assert(sizeof(Node) == 264 && sizeof(Variable) == 120 && sizeof(Graph) == 216 && sizeof(Program) == 112,
               "add the new field to the digest");
#endif

static void digest_shape(Digest *digest, const Shape *shape) {
    digest_bytes(digest, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
}

static void digest_use(Digest *digest, const Node *node) { digest_number(digest, node ? node->id : -1); }

static void digest_node(Digest *digest, const Node *node) {
    int head[] = {(int)node->op, (int)node->dtype, node->arg_count, node->axis, node->variable, node->origin.backward};
    digest_bytes(digest, head, sizeof head);
    digest_bytes(digest, &node->number, sizeof node->number);
    digest_bytes(digest, &node->bound, sizeof node->bound);
    digest_text(digest, node->origin.operation);
    digest_number(digest, node->origin.segment);
    digest_shape(digest, &node->shape);
    digest_shape(digest, &node->loops);
    for (int k = 0; k < node->arg_count; k++) digest_use(digest, node->args[k]);
    if (node->next) digest_use(digest, node->next);
    for (int k = 0; k < node_map_count(node); k++)
        digest_bytes(digest, node->maps[k].at, (size_t)node->maps[k].rank * sizeof(Affine));
    if (node->data) digest_bytes(digest, node->data, (size_t)(shape_elements(&node->shape) * dtype_size(node->dtype)));
}

static void digest_graph(Digest *digest, const Graph *graph) {
    int head[] = {graph->rows,          graph->fewest_rows,       graph->draws,        graph->nodes.count,
                  graph->outputs.count, graph->assignments.count, graph->checks.count, graph->gradients.count};
    digest_bytes(digest, head, sizeof head);
    digest_text(digest, graph->entry);
    EACH (node, graph->nodes) digest_node(digest, *node);
    EACH (output, graph->outputs) {
        digest_text(digest, output->name);
        digest_use(digest, output->value);
    }
    EACH (assignment, graph->assignments) {
        digest_number(digest, assignment->variable);
        digest_use(digest, assignment->value);
    }
    EACH (check, graph->checks) {
        int fields[] = {(int)check->kind, check->value->id, check->limit};
        digest_bytes(digest, fields, sizeof fields);
    }
    EACH (doubt, graph->doubts) digest_use(digest, doubt->value);
    EACH (gradient, graph->gradients) {
        int nodes[] = {gradient->output->id, gradient->upstream->id, gradient->by->id, gradient->value->id};
        digest_bytes(digest, nodes, sizeof nodes);
    }
    digest_use(digest, graph->accepted);
    if (graph->twin) digest_graph(digest, graph->twin);
}

static void digest_variable(Digest *digest, const Variable *variable) {
    int head[] = {(int)variable->role,     (int)variable->dtype,    variable->classes,  variable->like,
                  variable->aliases.count, (int)variable->encoding, variable->is_frozen};
    digest_bytes(digest, head, sizeof head);
    digest_text(digest, variable->name);
    EACH (alias, variable->aliases) digest_text(digest, *alias);
    digest_shape(digest, &variable->shape);
}

Digest program_digest(const Program *program) {
    Digest digest = 0;
    int head[] = {program->guard, program->processes, program->variables.count, program->graphs.count};
    digest_bytes(&digest, head, sizeof head);
    EACH (variable, program->variables) digest_variable(&digest, variable);
    EACH (graph, program->graphs) digest_graph(&digest, *graph);
    return digest;
}
