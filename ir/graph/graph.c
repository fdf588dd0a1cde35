#include "ir/graph/graph.h"

#include <string.h>

int program_add_variable(Program *program, const char *name, Role role, DType dtype, const Shape *shape) {
    Variable variable = {
        .name = arena_format(program->arena, "%s", name), .role = role, .dtype = dtype, .shape = *shape, .like = -1};
    return PUSH(program->arena, program->variables, variable);
}

int program_find_variable(const Program *program, const char *name) {
    for (int v = 0; v < program->variables.count; v++) {
        const Variable *variable = &program->variables.items[v];
        if (strcmp(variable->name, name) == 0) return v;
        EACH (alias, variable->aliases)
            if (strcmp(*alias, name) == 0) return v;
    }
    return -1;
}

int program_counter(Program *program, const char *name, int words) {
    int *number = table_at(program->arena, &program->counter_numbers, name, strlen(name));
    if (*number < 0) *number = program_find_variable(program, name); /* the cache gives only the variables */
    if (*number < 0)
        *number = program_add_variable(program, name, ROLE_COUNTER, DTYPE_I32, &(Shape){words > 0, {words}});
    return *number;
}

Program program_borrow(Program *program, Arena *arena) {
    Program before = *program;
    *program = (Program){.arena = arena,
                         .guard = before.guard,
                         .processes = before.processes,
                         .counter_numbers = table_copy(arena, before.counter_numbers),
                         .map_numbers = table_copy(arena, before.map_numbers)};
    EACH (variable, before.variables) PUSH(arena, program->variables, *variable);
    EACH (graph, before.graphs) PUSH(arena, program->graphs, *graph);
    EACH (maps, before.maps) PUSH(arena, program->maps, *maps);
    return before;
}

bool graph_is_init(const Graph *graph) { return strcmp(graph->entry, "init") == 0; }

bool program_has_doubts(const Program *program) {
    EACH (graph, program->graphs)
        if ((*graph)->doubts.count) return true;
    return false;
}

Graph *graph_new(Program *program, const char *entry, int rows) {
    Arena *arena = program->arena;
    Graph graph = {.program = program, .arena = arena, .entry = arena_format(arena, "%s", entry), .rows = rows};
    return arena_copy(arena, &graph, sizeof graph);
}

const Map *program_share_maps(Program *program, const Map *maps, int count) {
    size_t bytes = (size_t)count * sizeof *maps;
    int *number = table_at(program->arena, &program->map_numbers, maps, bytes);
    if (*number < 0) *number = PUSH(program->arena, program->maps, arena_copy(program->arena, maps, bytes));
    return program->maps.items[*number];
}

static Shape leading_axes(const Shape *shape, int rank) {
    Shape leading = {.rank = rank};
    memcpy(leading.dims, shape->dims, (size_t)rank * sizeof *shape->dims);
    return leading;
}

static Node *append(Graph *graph, Op op, DType dtype, const Shape *shape, Node *const *args, int count) {
    Arena *arena = graph->arena;
    Node *node = NEW(arena, Node, 1);
    *node = (Node){.op = op, .dtype = dtype, .shape = leading_axes(shape, shape->rank), .origin = graph->origin};
    node->arg_count = count;
    node->args = (Node **)arena_copy(arena, (const void *)args, (size_t)count * sizeof(Node *));
    node->id = PUSH(arena, graph->nodes, node);
    return node;
}

Node *graph_read(Graph *graph, int variable) {
    const Variable *read = &graph->program->variables.items[variable];
    Shape shape = read->role == ROLE_INPUT ? shape_insert(&read->shape, 0, graph->rows) : read->shape;
    Node *node = append(graph, OP_READ, read->dtype, &shape, NULL, 0);
    node->variable = variable;
    return node;
}

Node *graph_read_stored(Graph *graph, int variable) {
    const Variable *read = &graph->program->variables.items[variable];
    Node *node = graph_read(graph, variable);
    if (!read->encoding) return node;
    node->dtype = stored_dtype(read);
    node->shape = stored_shape(read);
    return node;
}

Encoding node_encoding(const Graph *graph, const Node *node) {
    bool widens = node->op == OP_READ && node->dtype == DTYPE_F32;
    return widens ? graph->program->variables.items[node->variable].encoding : ENCODING_NONE;
}

Node *graph_constant(Graph *graph, DType dtype, const Shape *shape, double number) {
    Node *node = append(graph, OP_CONSTANT, dtype, shape, NULL, 0);
    node->number = dtype == DTYPE_F32 ? (float)number : number + 0.0; /* an integer has no minus zero */
    return node;
}

Node *graph_literal(Graph *graph, DType dtype, const Shape *shape, const void *data) {
    Node *node = append(graph, OP_LITERAL, dtype, shape, NULL, 0);
    node->data = arena_copy(graph->program->arena, data, (size_t)(shape_elements(shape) * dtype_size(dtype)));
    return node;
}

Node *graph_iota(Graph *graph, const Shape *shape, const Affine *position) {
    Node *node = append(graph, OP_IOTA, DTYPE_I32, shape, NULL, 0);
    node->maps = program_share_maps(graph->program, &(Map){1, {*position}}, 1);
    return node;
}

Node *graph_cast(Graph *graph, Node *x, DType dtype) {
    if (x->dtype == DTYPE_U8 && dtype == DTYPE_F32) x = append(graph, OP_CAST, DTYPE_I32, &x->shape, &x, 1);
    return x->dtype == dtype ? x : append(graph, OP_CAST, dtype, &x->shape, &x, 1);
}

Node *graph_unary(Graph *graph, Op op, Node *x) {
    return append(graph, op, op_gives_i32(op) ? DTYPE_I32 : x->dtype, &x->shape, &x, 1);
}

Node *graph_binary(Graph *graph, Op op, Node *a, Node *b) {
    return append(graph, op, op_gives_i32(op) ? DTYPE_I32 : a->dtype, &a->shape, (Node *[]){a, b}, 2);
}

Node *graph_select(Graph *graph, Node *condition, Node *yes, Node *no) {
    return append(graph, OP_SELECT, yes->dtype, &yes->shape, (Node *[]){condition, yes, no}, 3);
}

static Node *append_mapped(Graph *graph, Op op, Node *const *args, const Shape *loops, int rank, const Map *maps) {
    Shape shape = leading_axes(loops, rank);
    Node *node = append(graph, op, args[0]->dtype, &shape, args, op_info(op)->arity);
    node->loops = leading_axes(loops, loops->rank);
    node->maps = program_share_maps(graph->program, maps, node->arg_count);
    return node;
}

Node *graph_view(Graph *graph, Node *x, const Shape *shape, const Map *map) {
    return append_mapped(graph, OP_VIEW, &x, shape, shape->rank, map);
}

Node *graph_reduce(Graph *graph, Op op, Node *x, const Shape *loops, int rank, const Map *map) {
    return append_mapped(graph, op, &x, loops, rank, map);
}

Node *graph_contract(Graph *graph, Node *a, Node *b, const Shape *loops, int rank, const Map maps[2]) {
    return append_mapped(graph, OP_CONTRACT, (Node *[]){a, b}, loops, rank, maps);
}

Map merge_map(const Shape *parts, unsigned joins, Shape *merged) {
    Map map = {0};
    *merged = (Shape){0};
    for (int a = 0; a < parts->rank; a++) {
        if (a == 0 || !(joins >> a & 1)) merged->dims[merged->rank++] = 1;
        Affine *run = &map.at[merged->rank - 1];
        for (int outer = 0; outer < a; outer++) run->scale[outer] *= parts->dims[a];
        run->scale[a] = 1;
        merged->dims[merged->rank - 1] *= parts->dims[a];
    }
    map.rank = merged->rank;
    return map;
}

unsigned merge_joins(const Node *merge) {
    unsigned joins = 0;
    for (int d = 0; d < merge->shape.rank; d++)
        for (int a = 1; a < merge->args[0]->shape.rank; a++)
            if (merge->maps->at[d].scale[a - 1] && merge->maps->at[d].scale[a]) joins |= 1U << a;
    return joins;
}

Node *graph_merge(Graph *graph, Node *x, unsigned joins) {
    Shape shape;
    Map map = merge_map(&x->shape, joins, &shape);
    Node *node = append(graph, OP_MERGE, x->dtype, &shape, &x, 1);
    node->maps = program_share_maps(graph->program, &map, 1);
    return node;
}

Node *graph_concat(Graph *graph, Node *const *pieces, int count, int axis) {
    Node *node = append(graph, OP_CONCAT, pieces[0]->dtype, &pieces[0]->shape, pieces, count);
    for (int k = 1; k < count; k++) node->shape.dims[axis] += pieces[k]->shape.dims[axis];
    node->axis = axis;
    return node;
}

Node *graph_gather(Graph *graph, Node *x, Node *index, int axis) {
    Node *node = append(graph, OP_GATHER, x->dtype, &index->shape, (Node *[]){x, index}, 2);
    node->axis = axis;
    return node;
}

Node *graph_scatter_add(Graph *graph, Node *values, Node *index, int axis, const Shape *shape) {
    Node *node = append(graph, OP_SCATTER_ADD, values->dtype, shape, (Node *[]){values, index}, 2);
    node->axis = axis;
    return node;
}

Node *graph_scatter(Graph *graph, Node *x, Node *index, Node *values, int axis) {
    Node *node = append(graph, OP_SCATTER, x->dtype, &x->shape, (Node *[]){x, index, values}, 3);
    node->axis = axis;
    return node;
}

Node *graph_first(Graph *graph, Node *index) { return graph_unary(graph, OP_FIRST, index); }

Node *graph_carry(Graph *graph, Node *initial, int axis, int steps, bool backward) {
    Node *node = graph_unary(graph, OP_CARRY, initial);
    node->shape.dims[axis] = steps;
    node->axis = axis;
    node->number = backward ? -1 : 1;
    PUSH(graph->arena, graph->carries, node);
    return node;
}

Node *graph_detach(Graph *graph, Node *x) { return graph_unary(graph, OP_DETACH, x); }

Node *graph_custom(Graph *graph, Node *value, Node *const *inputs, int count, GradientRule rule) {
    Node *node = append(graph, OP_CUSTOM, value->dtype, &value->shape, NULL, 0);
    node->arg_count = count + 1;
    node->args = NEW(graph->arena, Node *, count + 1);
    for (int k = 0; k <= count; k++) node->args[k] = k ? inputs[k - 1] : value;
    node->rule = rule;
    return node;
}

Node *graph_copy(Graph *graph, const Node *model, Node *const *args) {
    Node *node = append(graph, model->op, model->dtype, &model->shape, args, model->arg_count);
    Node copy = *model;
    copy.id = node->id;
    copy.args = node->args;
    *node = copy;
    return node;
}

void graph_mark_segment(const Graph *graph, int first) {
    for (int id = first; id < graph->nodes.count; id++) graph->nodes.items[id]->origin.segment = first + 1;
}

int node_map_count(const Node *node) {
    if (op_is_mapped(node->op)) return node->arg_count;
    return node->op == OP_IOTA || node->op == OP_MERGE;
}
