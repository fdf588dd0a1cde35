/* Decides which nodes are stored and where. Every other node is computed inside the kernels that read it. */
#include "codegen/schedule/fuse/fusion.h"

#include "ir/graph/bound.h"
#include "ir/support/integers.h"

enum {
    MAX_INLINED_NODES = 64,
    MAX_ROW_SCALAR_NODES = 12,
    MAX_NODES_IN_INIT = 512,
    MAX_REPEATED_WORK = 2,  /* cheaper to do again than to store */
    LARGE_TENSOR = 1 << 16, /* elements; it will have left the cache when the backward pass reads it */
    MAX_WORK_FOR_LARGE = 12,
    MAX_POSITION_WORK = 6, /* the same, for what needs no memory at all, such as a causal mask */
    GATHER_WORK = 8,
};

/* The expression that a reader would evaluate for a node. */
typedef struct {
    int nodes, work, loads;
    int streams;    /* loads of tensors as large as the node */
    bool sole_user; /* of a stored stream, so that storing this instead costs nothing */
    /* Among those streams: the stored nodes, and the reductions in whose epilogues they can be computed. */
    Range sources, producers;
} Expression;

typedef struct {
    Schedule *schedule;
    Placements out;
    Layout *layouts;
    bool *needs_memory;
    bool *repeated; /* some reader visits its elements more than once */
    bool *carried;  /* it is computed in a carry's place */
    bool repeats_row_scalars;
} Placer;

static const Map *map_copy(Arena *arena, Map map) { return arena_copy(arena, &map, sizeof map); }

static Location whole(const Placer *p, Tensor *tensor) {
    return (Location){tensor, map_copy(p->schedule->arena, map_identity(tensor->shape.rank))};
}

static Location inside(const Placer *p, Location outer, const Map *map) {
    return (Location){outer.tensor, map_copy(p->schedule->arena, map_compose(outer.map, map))};
}

static Tensor *dense_tensor(Placer *p, const Node *node, Storage storage) {
    Tensor *tensor = schedule_add_tensor(p->schedule, node->dtype, &node->shape);
    tensor->storage = storage;
    *tensor->layout = layout_dense(&node->shape);
    return tensor;
}

Layout *variable_layout(const Program *program, Layout *layouts, int variable) {
    const Variable *variables = program->variables.items;
    int like = variables[variable].like;
    return &layouts[like >= 0 && shape_equal(&variables[variable].shape, &variables[like].shape) ? like : variable];
}

static Tensor *variable_tensor(Placer *p, int number, const Shape *shape) {
    if (p->out.variables[number]) return p->out.variables[number];
    const Program *program = p->schedule->graph->program;
    const Variable *variable = &program->variables.items[number];
    Tensor *tensor = schedule_add_tensor(p->schedule, stored_dtype(variable), shape);
    tensor->storage = STORAGE_VARIABLE;
    tensor->number = number;
    if (variable->role == ROLE_INPUT || variable->role == ROLE_COUNTER || variable->encoding)
        *tensor->layout = layout_dense(shape);
    else tensor->layout = variable_layout(program, p->layouts, number);
    return p->out.variables[number] = tensor;
}

static void place_leaf(Placer *p, const Node *node) {
    Tensor *tensor =
        node->op == OP_READ ? variable_tensor(p, node->variable, &node->shape) : dense_tensor(p, node, STORAGE_LITERAL);
    tensor->data = node->data;
    p->out.nodes[node->id] = (Placement){whole(p, tensor), .is_given = true};
}

/* Only `init` assigns the words, and it never reads them widened. So nothing needs ordering between the two tensors. */
static void place_encoded(Placer *p, const Node *node) {
    Tensor *tensor = dense_tensor(p, node, STORAGE_VARIABLE);
    tensor->number = node->variable;
    *tensor->layout = layout_encoded(&node->shape, node_encoding(p->schedule->graph, node));
    p->out.nodes[node->id] = (Placement){whole(p, tensor), .is_given = true};
}

static bool merges_an_input(const Placer *p, const Node *node) {
    const Variable *variables = p->schedule->graph->program->variables.items;
    return node->op == OP_MERGE && node->args[0]->op == OP_READ &&
           variables[node->args[0]->variable].role == ROLE_INPUT;
}

/* An input is row-major and never assigned, so it serves as it lies. */
static void place_merged_input(Placer *p, const Node *node) {
    Tensor *tensor = dense_tensor(p, node, STORAGE_VARIABLE);
    tensor->number = node->args[0]->variable;
    p->out.nodes[node->id] = (Placement){whole(p, tensor), .is_given = true};
}

/* Has the node computed straight into `location` if it has none yet. A mere reordering passes the location on to its
 * operand.
 */
static Request request_at(Placer *p, const Node *node, Location location) {
    Map inverse;
    while (node->op == OP_VIEW && !p->out.nodes[node->id].location.tensor &&
           map_invert(&node->maps[0], &node->shape, &node->args[0]->shape, &inverse)) {
        location = inside(p, location, &inverse);
        node = node->args[0];
    }
    Placement *placement = &p->out.nodes[node->id];
    Request request = {node, location, !placement->location.tensor};
    if (request.resident) placement->location = location;
    return request;
}

static void request_result(Placer *p, const Node *node, Storage storage, int number) {
    Tensor *tensor = dense_tensor(p, node, storage);
    tensor->number = number;
    Request request = request_at(p, node, whole(p, tensor));
    PUSH(p->schedule->arena, p->out.results, request);
}

static void store_node(Placer *p, const Node *node) {
    Location *location = &p->out.nodes[node->id].location;
    if (!location->tensor) *location = whole(p, schedule_add_tensor(p->schedule, node->dtype, &node->shape));
}

static void place_all_reduce(Placer *p, const Node *node) {
    store_node(p, node);
    p->out.nodes[node->id].location.tensor->storage = STORAGE_EXCHANGED;
}

/* One tensor holds a carry as it is before each step and after the last. */
static void place_carry(Placer *p, const Node *carry) {
    Shape shape = carry->shape;
    shape.dims[carry->axis]++;
    Map later = map_identity(shape.rank);
    later.at[carry->axis].offset = carry_runs_backward(carry);
    p->out.nodes[carry->id].location =
        (Location){schedule_add_tensor(p->schedule, carry->dtype, &shape), map_copy(p->schedule->arena, later)};
}

static void request_carried(Placer *p, const Node *carry) {
    Placement *placement = &p->out.nodes[carry->id];
    Map first = map_identity(carry->shape.rank), next = first;
    first.at[carry->axis].offset = carry_runs_backward(carry) ? carry->shape.dims[carry->axis] - 1 : 0;
    next.at[carry->axis].offset = (int)carry->number;
    placement->pieces = NEW(p->schedule->arena, Request, 2);
    placement->pieces[0] = request_at(p, carry->args[0], inside(p, placement->location, &first));
    placement->pieces[1] = request_at(p, carry->next, inside(p, placement->location, &next));
    p->carried[placement->pieces[1].node->id] |= placement->pieces[1].resident;
    p->out.nodes[carry->next->id].uses++;
}

static void place_overwrites(Placer *p) {
    const Graph *graph = p->schedule->graph;
    const Overwriting *found = find_overwrites(p->schedule->arena, graph);
    EACH (item, graph->nodes) {
        const Node *node = *item;
        if (found[node->id] == OUTLIVES_ITS_SOURCE) store_node(p, node);
        if (found[node->id] == OVERWRITES)
            p->out.nodes[node->id] = (Placement){p->out.nodes[node->args[0]->id].location, .overwrites = true};
    }
}

/* A step's loads of a carry wait for nothing but its first value. So the steps themselves must store all the others. */
static Request request_piece(Placer *p, const Node *node, const Node *piece, Location location) {
    const Membership *memberships = p->out.memberships;
    if (p->carried[node->id] && node->op == OP_CONCAT &&
        !recurrence_holds(memberships[node->id].recurrence, memberships[piece->id].recurrence))
        return (Request){piece, location, .by_step = true};
    Request request = request_at(p, piece, location);
    p->carried[request.node->id] |= p->carried[node->id] && request.resident;
    return request;
}

static void request_pieces(Placer *p, const Node *node) {
    Placement *placement = &p->out.nodes[node->id];
    placement->pieces = NEW(p->schedule->arena, Request, node->arg_count);
    Map map = node->op == OP_MERGE ? node->maps[0] : map_identity(node->shape.rank);
    for (int k = 0; k < node->arg_count; k++) {
        placement->pieces[k] = request_piece(p, node, node->args[k], inside(p, placement->location, &map));
        if (node->op == OP_CONCAT) map.at[node->axis].offset += node->args[k]->shape.dims[node->axis];
    }
}

/* True of a broadcast, of overlapping windows and of a gather from fewer elements, but not of padding. */
static bool repeats_operand(const Node *node, int k) {
    if (node->op == OP_GATHER) return k == 0 && shape_elements(&node->shape) > shape_elements(&node->args[0]->shape);
    if (!op_is_mapped(node->op)) return false;
    const Shape *loops = node->op == OP_VIEW ? &node->shape : &node->loops;
    const Map *map = &node->maps[k];
    int used = 0, coordinates = 0, axes = 0;
    for (int a = 0; a < loops->rank; a++) axes += loops->dims[a] > 1;
    for (int d = 0; d < map->rank; d++) {
        int before = used;
        for (int a = 0; a < loops->rank; a++) used += map->at[d].scale[a] && loops->dims[a] > 1;
        coordinates += used > before;
    }
    return coordinates < axes && (used < axes || shape_elements(loops) > shape_elements(&node->args[k]->shape));
}

/* Runs from the last node to the first, so that a node's readers have all spoken. */
static void visit_readers_first(Placer *p, const Node *node) {
    Placement *placement = &p->out.nodes[node->id];
    bool placing = (node->op == OP_MERGE || node->op == OP_CONCAT) && !placement->is_given;
    if (placing || op_is_reduction(node->op) || node->op == OP_SCATTER_ADD || node->op == OP_SCATTER ||
        node->op == OP_FIRST || p->needs_memory[node->id])
        store_node(p, node);
    if (placing) request_pieces(p, node);

    bool transparent = node->op == OP_VIEW && !placement->location.tensor;
    for (int k = 0; k < node->arg_count; k++) {
        int arg = node->args[k]->id;
        p->out.nodes[arg].uses += transparent ? placement->uses : 1;
        p->repeated[arg] |= repeats_operand(node, k) || (transparent && p->repeated[node->id]);
        p->needs_memory[arg] |= node->op == OP_CONTRACT || node->op == OP_FIRST || (node->op == OP_GATHER && k == 0);
    }
}

static int work_of(Op op) { return op_is_elementwise(op) ? op_work(op) : op == OP_GATHER ? GATHER_WORK : 0; }

static Range range_union(Range a, Range b) { return (Range){min_of(a.low, b.low), max_of(a.high, b.high)}; }

static Expression expression_of(const Node *node, const Expression *known) {
    Expression sum = {.nodes = 1, .work = work_of(node->op)};
    for (int k = 0; k < node->arg_count; k++) {
        const Expression *arg = &known[node->args[k]->id];
        sum.nodes += arg->nodes;
        sum.work += arg->work;
        sum.loads += arg->loads;
        if (repeats_operand(node, k)) continue;
        if (!arg->streams) continue;
        sum.sources = sum.streams ? range_union(sum.sources, arg->sources) : arg->sources;
        sum.producers = sum.streams ? range_union(sum.producers, arg->producers) : arg->producers;
        sum.streams += arg->streams;
        sum.sole_user |= arg->sole_user;
    }
    return sum;
}

static bool follows_from_rows(const Placer *p, const Node *node) {
    const Graph *graph = p->schedule->graph;
    if (node->op == OP_READ) return graph_most_lacking(graph) && node->variable == graph_bounding_counter(graph);
    bool follows = !p->out.nodes[node->id].location.tensor && shape_elements(&node->shape) == 1;
    for (int k = 0; k < node->arg_count && follows; k++) follows = follows_from_rows(p, node->args[k]);
    return follows;
}

static bool worth_storing(const Placer *p, const Node *node, Expression e) {
    /* `init` runs once, so it draws a matrix's values twice rather than plan memory for them. */
    bool is_drawn = graph_is_init(p->schedule->graph) && !e.streams && node->shape.rank > 1;
    if (is_drawn) return e.nodes > MAX_NODES_IN_INIT;
    if (e.nodes > MAX_INLINED_NODES) return true;
    if (node->op == OP_VIEW || (!e.loads && e.work <= MAX_POSITION_WORK)) return false;
    if (p->repeats_row_scalars && e.loads && e.nodes <= MAX_ROW_SCALAR_NODES && follows_from_rows(p, node))
        return false;
    if (p->repeated[node->id]) return true;
    int most = shape_elements(&node->shape) >= LARGE_TENSOR ? MAX_WORK_FOR_LARGE : MAX_REPEATED_WORK;
    return p->out.nodes[node->id].uses > 1 && (e.work > most || e.sources.low != e.sources.high || e.sole_user);
}

static Expression stored_expression(const Placer *p, const Node *node, Expression computed) {
    bool leaf = p->out.nodes[node->id].is_given;
    int64_t producer = leaf ? -1 : op_is_elementwise(node->op) && computed.streams ? computed.producers.high : node->id;
    return (Expression){
        1, 0, 1, 1, !leaf && p->out.nodes[node->id].uses == 1, {node->id, node->id}, {producer, producer}};
}

/* An operand that combines several values of an earlier epilogue is better computed there, and kept in their place.
   So an activation's derivative is made in the forward pass, when that leaves less to store. So is a product
   that is all that one of its factors is kept for. */
static void store_early_operands(Placer *p, const Node *node, Expression *expressions) {
    int64_t latest = expression_of(node, expressions).producers.high;
    for (int k = 0; k < node->arg_count && op_is_elementwise(node->op); k++) {
        const Node *arg = node->args[k];
        Expression *e = &expressions[arg->id];
        bool saves = e->producers.low == e->producers.high || (arg->op == OP_MUL && e->sole_user);
        if (!op_is_elementwise(arg->op) || e->sources.low == e->sources.high || e->producers.low < 0 || !saves ||
            e->producers.high == latest ||
            p->out.memberships[e->producers.high].recurrence != p->out.memberships[arg->id].recurrence)
            continue;
        store_node(p, arg);
        *e = stored_expression(p, arg, *e);
    }
}

static void store_costly_nodes(Placer *p) {
    const Graph *graph = p->schedule->graph;
    Expression *expressions = NEW(p->schedule->arena, Expression, graph->nodes.count);
    for (int i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        const Location *location = &p->out.nodes[i].location;
        store_early_operands(p, node, expressions);
        expressions[i] = expression_of(node, expressions);
        if (worth_storing(p, node, expressions[i])) store_node(p, node);
        if (location->tensor) expressions[i] = stored_expression(p, node, expressions[i]);
    }
}

Placements place_nodes(Schedule *schedule, Layout *layouts, bool repeats_row_scalars) {
    const Graph *graph = schedule->graph;
    Arena *arena = schedule->arena;
    Placer p = {schedule,
                {.nodes = NEW(arena, Placement, graph->nodes.count)},
                layouts,
                NEW(arena, bool, graph->nodes.count),
                NEW(arena, bool, graph->nodes.count),
                NEW(arena, bool, graph->nodes.count),
                repeats_row_scalars};
    Recurrences recurrences = graph_find_recurrences(arena, graph);
    schedule->recurrence_count = recurrences.count;
    p.out.memberships = recurrences.memberships;
    p.out.variables = NEW(arena, Tensor *, graph->program->variables.count);

    EACH (node, graph->nodes) {
        if (node_encoding(graph, *node)) place_encoded(&p, *node);
        else if ((*node)->op == OP_READ || (*node)->op == OP_LITERAL) place_leaf(&p, *node);
        if (merges_an_input(&p, *node)) place_merged_input(&p, *node);
        if ((*node)->op == OP_ALL_REDUCE) place_all_reduce(&p, *node);
        if ((*node)->op == OP_CARRY) place_carry(&p, *node);
    }
    place_overwrites(&p);
    EACH (node, graph->nodes)
        if ((*node)->op == OP_CARRY) request_carried(&p, *node);
    for (int i = 0; i < graph->outputs.count; i++) request_result(&p, graph->outputs.items[i].value, STORAGE_OUTPUT, i);
    if (graph->accepted) request_result(&p, graph->accepted, STORAGE_VERDICT, 0);
    EACH (assignment, graph->assignments) {
        Shape shape = stored_shape(&graph->program->variables.items[assignment->variable]);
        variable_tensor(&p, assignment->variable, &shape);
        p.out.nodes[assignment->value->id].uses++;
    }
    for (int i = graph->nodes.count - 1; i >= 0; i--) visit_readers_first(&p, graph->nodes.items[i]);
    store_costly_nodes(&p);
    return p.out;
}
