/* The checks that can be replayed at about the cost of reading a batch. */
#include "ir/guard/explain.h"
#include "ir/interpreter/interpreter.h"

enum { MOST_CONSTANT_ELEMENTS = 1 << 16 }; /* about a millisecond of the interpreter */

/* For each node, whether it needs a matrix product, a convolution, a recurrence or a tensor of the model. */
static bool *find_late(Arena *arena, const Graph *graph) {
    bool *late = NEW(arena, bool, graph->nodes.count);
    EACH (item, graph->nodes) {
        const Node *node = *item;
        Role role = node->op == OP_READ ? graph->program->variables.items[node->variable].role : ROLE_INPUT;
        late[node->id] = node->op == OP_CONTRACT || node->op == OP_CARRY ||
                         (role != ROLE_INPUT && role != ROLE_COUNTER && shape_elements(&node->shape) > 1);
        for (int k = 0; k < node_value_arity(node); k++) late[node->id] |= late[node->args[k]->id];
    }
    return late;
}

static bool passes_nan_on(const Node *node) {
    if (node->op == OP_VIEW) return shape_elements(&node->shape) >= shape_elements(&node->args[0]->shape);
    return node->dtype == DTYPE_F32 && node->op != OP_SELECT && node->op != OP_GATHER && node->op != OP_SCATTER;
}

/* For each node, whether the guard would see a NaN in it. */
static bool *find_watched(Arena *arena, const Graph *graph) {
    bool *watched = NEW(arena, bool, graph->nodes.count);
    EACH (check, graph->checks) watched[check->value->id] |= check->value->dtype == DTYPE_F32;
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        for (int k = 0; watched[id] && passes_nan_on(node) && k < node_value_arity(node); k++)
            watched[node->args[k]->id] = true;
    }
    return watched;
}

static Graph *without_results(Arena *arena, const Graph *graph) {
    Graph bare = {
        .program = graph->program, .arena = arena, .entry = graph->entry, .rows = graph->rows, .nodes = graph->nodes};
    return arena_copy(arena, &bare, sizeof bare);
}

const Graph *graph_early_checks(Arena *arena, const Graph *graph) {
    Graph *early = without_results(arena, graph);
    const bool *late = find_late(arena, graph), *watched = find_watched(arena, graph);
    EACH (check, graph->checks)
        if (!late[check->value->id] && check->kind != CHECK_GRADIENT) PUSH(arena, early->checks, *check);
    EACH (item, graph->nodes) {
        Node *node = *item;
        bool is_input = node->op == OP_READ && graph->program->variables.items[node->variable].role == ROLE_INPUT;
        if (is_input && watched[node->id]) PUSH(arena, early->checks, (Check){.kind = CHECK_FINITE, .value = node});
    }
    return early;
}

const Graph *graph_early_doubts(Arena *arena, const Graph *graph) {
    Graph *early = without_results(arena, graph);
    const bool *late = find_late(arena, graph);
    EACH (doubt, graph->doubts)
        if (!late[doubt->value->id]) PUSH(arena, early->checks, *doubt);
    return early;
}

const Graph *graph_of_check(Arena *arena, const Graph *graph, const Check *check) {
    Graph *alone = without_results(arena, graph);
    PUSH(arena, alone->checks, *check);
    return alone;
}

static bool is_cheap_constant(const Interpreter *interpreter) {
    int64_t elements = 0;
    EACH (node, interpreter->graph->nodes) {
        if (interpreter->offsets[(*node)->id] < 0) continue;
        elements += shape_elements(op_is_mapped((*node)->op) ? &(*node)->loops : &(*node)->shape);
        if ((*node)->op == OP_READ || elements > MOST_CONSTANT_ELEMENTS) return false;
    }
    return true;
}

bool graph_always_fails(const Graph *graph, const Check *check) {
    Arena arena = {0};
    Interpreter interpreter = interpreter_plan(&arena, graph_of_check(&arena, graph, check));
    bool fails = false;
    if (is_cheap_constant(&interpreter)) {
        double *workspace = NEW(&arena, double, interpreter.workspace_size);
        interpreter_run(&interpreter, NULL, workspace);
        const double *values = interpreter_values(&interpreter, workspace, check->value);
        for (int64_t i = 0; i < shape_elements(&check->value->shape); i++) fails |= values[i] != 0;
    }
    arena_free(&arena);
    return fails;
}
