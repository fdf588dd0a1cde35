/* Gives each stored node a kernel, with the nodes that are not stored written out as its terms. */
#include "codegen/schedule/fuse/maker.h"

#include "codegen/schedule/tree/steps.h"

#include <limits.h>

/* Starts a kernel over the axes of `loops` that are longer than 1 and are not steps, and returns the map from its axes
 * to those. */
static Map begin_kernel(Maker *m, KernelKind kind, const Shape *loops, int rank) {
    Shape kept = {0};
    Map map = {.rank = loops->rank};
    int kept_rank = 0;
    AxisSet steps = 0;
    for (const Recurrence *r = m->member.recurrence; r; r = r->outer) {
        steps |= axis_set(m->member.step_axes[r->depth]);
        map.at[m->member.step_axes[r->depth]] = affine_axis(step_axis(r));
    }
    for (int a = 0; a < loops->rank; a++) {
        if (loops->dims[a] == 1 || steps & axis_set(a)) continue;
        map.at[a] = affine_axis(kept.rank);
        kept.dims[kept.rank++] = loops->dims[a];
        kept_rank += a < rank;
    }
    m->kernel = kernel_new(m->arena, kind, &kept, kept_rank);
    m->kernel->recurrence = m->member.recurrence;
    m->kernel->id = PUSH(m->arena, m->schedule->kernels, m->kernel);
    return map;
}

/* `at` leads from the kernel's axes to those of the node's bound. */
static void take_bound(const Maker *m, const Node *node, const Map *at) {
    for (int a = 0; a < m->kernel->loops.rank; a++)
        m->kernel->shrinkage.steps[a] = at->at[node->bound.axis].scale[a] * node->bound.step;
}

static Access *store(Maker *m, Location location, const Map *at, int value) {
    Map map = map_compose(location.map, at);
    Access *access = kernel_add_access(m->arena, m->kernel, location.tensor, map.at);
    access->value = value;
    return access;
}

static Access *make_reduction(Maker *m, const Node *node, Location location) {
    Map at = begin_kernel(m, KERNEL_REDUCE, &node->loops, node->shape.rank);
    take_bound(m, node, &at);
    m->kernel->reducer = node->op;
    m->kernel->summand =
        node->op == OP_CONTRACT ? product_of_operands(m, node, &at) : mapped_operand(m, node, &at, NO_TERM);
    return store(m, location, &at, kernel_add_term(m->arena, m->kernel, term_new(TERM_TOTAL, node->dtype)));
}

static void make_scatter_add(Maker *m, const Node *node, Location location, AccessList *stores) {
    Map all = begin_kernel(m, KERNEL_MAP, &node->shape, node->shape.rank);
    AccessList zeros = {0};
    Access *fill = store(m, location, &all, make_constant(m, node->dtype, 0));
    PUSH(m->arena, zeros, fill);
    kernel_add_origin(m->arena, m->kernel, node->origin);

    /* The scattered axis goes last, among those that run in order. */
    const Shape *shape = &node->args[0]->shape;
    Shape loops = {.rank = shape->rank};
    Map order = {.rank = shape->rank};
    for (int d = 0; d < shape->rank; d++) {
        int axis = d == node->axis ? shape->rank - 1 : d - (d > node->axis);
        loops.dims[axis] = shape->dims[d];
        order.at[d] = affine_axis(axis);
    }
    for (const Recurrence *r = m->member.recurrence; r; r = r->outer)
        m->member.step_axes[r->depth] -= m->member.step_axes[r->depth] > node->axis;
    Map kept = begin_kernel(m, KERNEL_SCATTER, &loops, loops.rank - 1), at = map_compose(&order, &kept);
    take_bound(m, node, &at);
    int value = value_of(m, node->args[0], &at, NO_TERM), index = value_of(m, node->args[1], &at, NO_TERM);
    int mask = mask_below(m, index, node->shape.dims[node->axis], NO_TERM);
    at.at[node->axis] = affine_axis(INDEX_AXIS);
    Access *sum = store(m, location, &at,
                        make_apply(m, OP_ADD, node->dtype, make_load(m, location, zeros, &at, index, mask), value));
    sum->index = index;
    sum->mask = mask;
    PUSH(m->arena, *stores, fill);
    PUSH(m->arena, *stores, sum);
}

static Access *make_first(Maker *m, const Node *node, Location location) {
    Map at = begin_kernel(m, KERNEL_FIRST, &node->shape, 0);
    take_bound(m, node, &at);
    int key =
        make_load(m, placement_of(m, node->args[0])->location, m->stores[node->args[0]->id], &at, NO_TERM, NO_TERM);
    Access *result = store(m, location, &at, key);
    Shape slots = {1, {4}};
    while (slots.dims[0] < 1 << 30 && slots.dims[0] / 4 < node->shape.dims[0]) slots.dims[0] *= 2;
    Affine slot = affine_axis(INDEX_AXIS);
    Access *table = kernel_add_access(m->arena, m->kernel, schedule_add_tensor(m->schedule, DTYPE_I32, &slots), &slot);
    table->index = table->value = key;
    return result;
}

static Access *make_copy(Maker *m, const Node *node, Location location) {
    Map at = begin_kernel(m, KERNEL_MAP, &node->shape, node->shape.rank);
    Access *access = store(m, location, &at, value_of(m, node, &at, NO_TERM));
    if (!m->kernel->origins.count) kernel_add_origin(m->arena, m->kernel, node->origin);
    return access;
}

static void make_scatter(Maker *m, const Node *node, const Placement *placement, AccessList *stores) {
    AccessList before = {0};
    if (placement->overwrites) {
        EACH (write, m->stores[node->args[0]->id]) PUSH(m->arena, before, *write);
    } else {
        Access *copy = make_copy(m, node->args[0], placement->location);
        PUSH(m->arena, before, copy);
        PUSH(m->arena, *stores, copy);
    }
    const Shape *loops = &node->args[1]->shape;
    Map at = begin_kernel(m, KERNEL_MAP, loops, loops->rank);
    take_bound(m, node, &at);
    int value = value_of(m, node->args[2], &at, NO_TERM), index = value_of(m, node->args[1], &at, NO_TERM);
    at.at[node->axis] = affine_axis(INDEX_AXIS);
    Access *write = store(m, placement->location, &at, value);
    write->index = index;
    write->mask = mask_below(m, index, node->shape.dims[node->axis], NO_TERM);
    write->after = before;
    PUSH(m->arena, *stores, write);
}

/* A copy lies in the recurrences that hold both what it copies and `user`, unless it is made by step. */
static void meet_request(Maker *m, const Node *user, const Request *request, AccessList *stores) {
    m->member = m->placements->memberships[request->by_step ? user->id : request->node->id];
    while (!recurrence_holds(m->member.recurrence, m->placements->memberships[user->id].recurrence))
        m->member.recurrence = m->member.recurrence->outer;
    if (request->resident) {
        EACH (access, m->stores[request->node->id]) PUSH(m->arena, *stores, *access);
    } else {
        Access *copy = make_copy(m, request->node, request->location);
        PUSH(m->arena, *stores, copy);
    }
}

static Access *make_map(Maker *m, const Node *node, Location location) {
    Map at = begin_kernel(m, KERNEL_MAP, &node->shape, node->shape.rank);
    return store(m, location, &at, compute_node(m, node, &at, NO_TERM));
}

/* Makes the whole exchange that an all-reduce begins. The operands are copied, since the sums replace them; a copy
   later joins the kernel that computes its operand. */
static void make_exchange(Maker *m, const Node *first) {
    const NodeList *nodes = &m->schedule->graph->nodes;
    AccessList copies = {0};
    for (int id = first->id; id < nodes->count; id++) {
        const Node *node = nodes->items[id];
        if (node->op != OP_ALL_REDUCE || node->number != first->number) break;
        Access *copy = make_copy(m, node->args[0], placement_of(m, node)->location);
        PUSH(m->arena, copies, copy);
    }
    begin_kernel(m, KERNEL_EXCHANGE, &(Shape){0}, 0);
    for (int i = 0; i < copies.count; i++) {
        Access *sum = kernel_add_access(m->arena, m->kernel, copies.items[i]->tensor, (Affine[MAX_AXES]){0});
        sum->value = make_constant(m, DTYPE_F32, 0);
        PUSH(m->arena, sum->after, copies.items[i]);
        PUSH(m->arena, m->stores[first->id + i], sum);
    }
}

static void make_stored_node(Maker *m, const Node *node) {
    const Placement *placement = placement_of(m, node);
    AccessList *stores = &m->stores[node->id];
    m->member = m->placements->memberships[node->id];
    if (node->op == OP_ALL_REDUCE) {
        if (!stores->count) make_exchange(m, node);
        return;
    }
    if (placement->pieces) {
        for (int k = 0; k < node->arg_count; k++) meet_request(m, node, &placement->pieces[k], stores);
        return;
    }
    if (node->op == OP_SCATTER_ADD) {
        make_scatter_add(m, node, placement->location, stores);
    } else if (node->op == OP_SCATTER) {
        make_scatter(m, node, placement, stores);
    } else {
        Access *access = (op_is_reduction(node->op) ? make_reduction
                          : node->op == OP_FIRST    ? make_first
                                                    : make_map)(m, node, placement->location);
        PUSH(m->arena, *stores, access);
    }
    kernel_add_origin(m->arena, m->kernel, node->origin);
}

/* For each node, whether only assignments need it, and those wait for a verdict. */
static bool *find_updates(const Maker *m) {
    const Graph *graph = m->schedule->graph;
    bool *updates = NEW(m->arena, bool, graph->nodes.count);
    if (!graph->accepted) return updates;
    for (int id = 0; id < graph->nodes.count; id++) updates[id] = id != graph->accepted->id;
    EACH (output, graph->outputs) updates[output->value->id] = false;
    EACH (node, graph->nodes)
        if ((*node)->next) updates[(*node)->id] = updates[(*node)->next->id] = false;
    bool precedes_a_write = false; /* which may replace what it reads, and does not wait */
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        updates[id] &= node->op != OP_ALL_REDUCE; /* an exchange is made all at once */
        updates[id] &= !precedes_a_write;
        precedes_a_write |= placement_of(m, node)->overwrites && !updates[id];
        for (int k = 0; k < node->arg_count; k++) updates[node->args[k]->id] &= updates[id];
    }
    return updates;
}

/* The recurrence whose steps a carry links, or NULL if its next value is all there before it. */
static const Recurrence *recurrence_of_carry(const Maker *m, const Node *carry) {
    const Membership *own = &m->placements->memberships[carry->id];
    return own->recurrence && own->step_axes[own->recurrence->depth] == carry->axis ? own->recurrence : NULL;
}

/* Within the recurrence, a load of the carry has waited only for its first value. Later ones wait for all. */
static void close_carry(Maker *m, const Node *carry) {
    AccessList all = {0};
    EACH (store, m->stores[carry->id]) PUSH(m->arena, all, *store);
    meet_request(m, carry, &placement_of(m, carry)->pieces[1], &all);
    m->stores[carry->id] = all;
}

static void close_recurrence(Maker *m, const Recurrence *recurrence) {
    Node *const *nodes = m->schedule->graph->nodes.items;
    for (int id = recurrence->first; id < recurrence->end; id++)
        if (nodes[id]->next && recurrence_of_carry(m, nodes[id]) == recurrence) close_carry(m, nodes[id]);
}

static void make_stored_nodes(Maker *m, const bool *updates, bool wanted) {
    EACH (item, m->schedule->graph->nodes) {
        const Node *node = *item;
        if (updates[node->id] != wanted) continue;
        const Placement *placement = placement_of(m, node);
        if (placement->location.tensor && !placement->is_given) make_stored_node(m, node);
        if (node->next && !recurrence_of_carry(m, node)) close_carry(m, node);
        for (const Recurrence *r = m->placements->memberships[node->id].recurrence; r && r->end == node->id + 1;
             r = r->outer)
            close_recurrence(m, r);
    }
    m->member = (Membership){0};
}

int make_kernels(Schedule *schedule, const Placements *placements) {
    const Graph *graph = schedule->graph;
    Maker m = {schedule, schedule->arena, placements, NEW(schedule->arena, AccessList, graph->nodes.count), NULL};
    const bool *updates = find_updates(&m);
    make_stored_nodes(&m, updates, false);
    EACH (result, placements->results)
        if (!result->resident) make_copy(&m, result->node, result->location);
    int first_update = graph->accepted ? schedule->kernels.count : INT_MAX;
    make_stored_nodes(&m, updates, true);
    EACH (assignment, graph->assignments) {
        Tensor *variable = placements->variables[assignment->variable];
        Map identity = map_identity(variable->shape.rank);
        const Placement *value = placement_of(&m, assignment->value);
        if (!value->overwrites || value->location.tensor != variable)
            make_copy(&m, assignment->value, (Location){variable, &identity});
    }
    return first_update;
}
