/* Turns a graph's checks into one verdict, and makes its assignments depend on that. */
#include "ir/graph/rewrite.h"
#include "ir/guard/bounds.h"
#include "ir/passes.h"

#include <float.h>

static Node *indices_fit(Graph *graph, Node *index, int limit) {
    Node *below = graph_binary_number(graph, OP_LT, index, 0);
    Node *above = graph_binary(graph, OP_LE, graph_constant_like(graph, index, limit), index);
    Node *any_outside = graph_reduce_all(graph, OP_MAX, graph_binary(graph, OP_MAXIMUM, below, above));
    return graph_binary_number(graph, OP_EQ, any_outside, 0);
}

static Node *check_passes(Graph *graph, const Check *check, Node *const *bounds) {
    if (check->kind == CHECK_INDEX) return indices_fit(graph, check->value, check->limit);
    if (check->kind == CHECK_NEVER)
        return graph_binary_number(graph, OP_EQ, graph_reduce_all(graph, OP_MAX, check->value), 0);
    if (check->value->dtype != DTYPE_F32) return graph_constant(graph, DTYPE_I32, &(Shape){0}, 1);
    if (check->kind == CHECK_GRADIENT)
        return graph_binary_number(graph, OP_LE, bounds[check->value->id], GRADIENT_LIMIT);
    return graph_binary_number(graph, OP_LE, graph_magnitude(graph, check->value), FLT_MAX);
}

static void add_verdict(Graph *graph) {
    Arena scratch = {0};
    Node **bounds = graph_bound_gradients(graph, &scratch);
    EACH (check, graph->checks) {
        Node *passes = check_passes(graph, check, bounds);
        graph->accepted = graph->accepted ? graph_binary(graph, OP_AND, graph->accepted, passes) : passes;
    }
    arena_free(&scratch);
}

static Node *if_accepted(Graph *graph, Node *yes, Node *no) {
    return graph_select(graph, graph_broadcast(graph, graph->accepted, &yes->shape), yes, no);
}

static void make_conditional(Graph *graph, Assignment *assignment) {
    if (graph->program->variables.items[assignment->variable].role == ROLE_COUNTER) return;
    if (assignment->rows)
        assignment->rows = if_accepted(graph, assignment->rows, graph_constant_like(graph, assignment->rows, -1));
    else assignment->value = if_accepted(graph, assignment->value, graph_read(graph, assignment->variable));
}

Graph *graph_guard(const Graph *unguarded) {
    Graph *graph = graph_fork(unguarded);
    graph->origin = (Origin){.operation = "guard"};
    if (graph->program->guard) add_verdict(graph);
    graph->checks.count = 0;
    if (graph->accepted)
        EACH (assignment, graph->assignments) make_conditional(graph, assignment);

    int counter = graph_run_count(graph);
    Node *runs = graph_binary_number(graph, OP_ADD, graph_read(graph, counter), 1);
    PUSH(graph->arena, graph->assignments, (Assignment){counter, runs, NULL});
    return graph;
}
