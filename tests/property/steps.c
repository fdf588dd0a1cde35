/* The operations of random programs. Each keeps values finite and of about unit size, or else leaves `x` as it is. */
#include "ir/graph/scan.h"
#include "ir/passes.h"
#include "ir/support/integers.h"
#include "tests/property/maker.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_RANK = 5, MOST_TERMS = 48 };

static bool fits(const Maker *m, const Shape *loops, int rank) {
    Shape shape = *loops;
    shape.rank = rank;
    return rank <= MOST_RANK && shape_elements(&shape) <= m->most_elements &&
           shape_elements(loops) <= (int64_t)MOST_TERMS * m->most_elements;
}

static int any_axis(Maker *m, const Node *x) { return between(m, 0, x->shape.rank - 1); }

static int add_axis(Shape *loops, int size) {
    loops->dims[loops->rank] = size;
    return loops->rank++;
}

static Node *at_least_one(Graph *g, Node *x) {
    return graph_binary_number(g, OP_ADD, graph_binary(g, OP_MUL, x, x), 1);
}

static Node *unary(Maker *m, Node *x) {
    Graph *g = m->graph;
    Op op = (Op)between(m, OP_NEG, OP_ERF);
    if (op == OP_SQRT || op == OP_LOG || op == OP_LOG1P) x = at_least_one(g, x);
    if (op == OP_EXP || op == OP_EXPM1) x = graph_unary(g, OP_TANH, x);
    return graph_unary(g, op, x);
}

static Node *binary(Maker *m, Node *x) {
    Graph *g = m->graph;
    Op op = (Op)between(m, OP_ADD, OP_NE);
    Node *y = partner(m, &x->shape);
    if (op == OP_DIV) return graph_binary(g, op, x, at_least_one(g, y));
    if (op == OP_POW) {
        y = one_in(m, 2) ? graph_unary(g, OP_SIN, y) : graph_constant_like(g, x, between(m, -4, 6) / 2.0);
        return graph_binary(g, op, at_least_one(g, graph_unary(g, OP_TANH, x)), y);
    }
    Node *result = one_in(m, 2) ? graph_binary(g, op, x, y) : graph_binary(g, op, y, x);
    return op_is_comparison(op) ? graph_select(g, result, partner(m, &x->shape), x) : result;
}

static Node *integers(Maker *m, Node *x) {
    Graph *g = m->graph;
    const Op ops[] = {OP_ADD, OP_SUB, OP_MUL, OP_MAXIMUM, OP_MINIMUM, OP_LT, OP_EQ, OP_AND};
    Node *a = new_positions(m, &x->shape, 5, true);
    Node *b = graph_cast(g, graph_binary_number(g, OP_MUL, graph_unary(g, OP_SIN, x), 3.3), DTYPE_I32);
    Node *n = graph_binary(g, ops[between(m, 0, 7)], a, one_in(m, 2) ? b : graph_unary(g, OP_ABS, b));
    if (one_in(m, 4)) n = graph_broadcast(g, graph_reduce_all(g, OP_MAX, n), &x->shape);
    return graph_binary(g, OP_ADD, x, graph_binary_number(g, OP_DIV, graph_cast(g, n, DTYPE_F32), 8));
}

static Node *detach_half(Maker *m, Node *x) {
    return graph_binary(m->graph, OP_MUL, x, graph_detach(m->graph, unary(m, x)));
}

/* New axes for the operand's, in a random order. */
static Map shuffle_axes(Maker *m, const Shape *shape, Shape *loops) {
    Map map = {.rank = shape->rank};
    for (unsigned left = (1U << shape->rank) - 1; left;) {
        int d = between(m, 0, shape->rank - 1);
        if (left >> d & 1) map.at[d] = affine_axis(add_axis(loops, shape->dims[d]));
        left &= ~(1U << d);
    }
    return map;
}

static Node *permute(Maker *m, Node *x) {
    Shape shape = {0};
    Map map = shuffle_axes(m, &x->shape, &shape);
    if (one_in(m, 4)) add_axis(&shape, awkward_size(m, 9));
    return fits(m, &shape, shape.rank) ? graph_view(m->graph, x, &shape, &map) : x;
}

/* Slices, pads, flips or strides. */
static Node *slice(Maker *m, Node *x) {
    int axis = any_axis(m, x), size = x->shape.dims[axis], step = (int[]){1, 1, 1, -1, 2, -3}[between(m, 0, 5)];
    Shape shape = x->shape;
    Map map = map_identity(shape.rank);
    int skipped = between(m, -2, size / 2);
    shape.dims[axis] = (int)max_of(1, (size - skipped) / abs(step) - between(m, -2, 2));
    map.at[axis].scale[axis] = step;
    map.at[axis].offset = step > 0 ? skipped : size - 1 - skipped;
    return fits(m, &shape, shape.rank) ? graph_view(m->graph, x, &shape, &map) : x;
}

static Node *reshape(Maker *m, Node *x) {
    Shape shape = {0};
    int left = (int)shape_elements(&x->shape);
    for (int axes = between(m, 1, 4); axes > 1; axes--) {
        int size = one_in(m, 2) ? x->shape.dims[shape.rank % x->shape.rank] : between(m, 1, 16);
        while (left % size) size--;
        left /= shape.dims[add_axis(&shape, size)];
    }
    add_axis(&shape, left);
    return graph_reshape(m->graph, x, &shape);
}

Node *random_view(Maker *m, Node *x) { return (one_in(m, 3) ? permute : one_in(m, 2) ? slice : reshape)(m, x); }

static Node *scaled_down(Maker *m, Node *sum) {
    double terms = (double)shape_elements(&sum->loops) / (double)shape_elements(&sum->shape);
    return sum->op == OP_MAX ? sum : graph_binary_number(m->graph, OP_MUL, sum, 1 / sqrt(terms));
}

static Node *any_reduction(Maker *m, Node *x, const Shape *loops, int rank, const Map *map) {
    if (!fits(m, loops, rank)) return x;
    return scaled_down(m, graph_reduce(m->graph, one_in(m, 2) ? OP_SUM : OP_MAX, x, loops, rank, map));
}

/* Often used on `x` again, as a softmax or a norm does. */
static Node *reduce(Maker *m, Node *x) {
    Shape loops = {0};
    Map map = shuffle_axes(m, &x->shape, &loops), back;
    Node *reduced = any_reduction(m, x, &loops, between(m, loops.rank / 2, loops.rank - 1), &map);
    if (reduced == x || one_in(m, 3)) return reduced;
    map_invert(&map, &loops, &x->shape, &back);
    for (; back.rank > reduced->shape.rank; back.rank--) back.at[back.rank - 1] = (Affine){0};
    return graph_binary(m->graph, OP_SUB, x, graph_view(m->graph, reduced, &x->shape, &back));
}

/* Makes coordinate `at` a sliding window over `size` elements, whose places are `axis`. Returns the window's axis. */
static int add_window(Maker *m, Shape *loops, int axis, int size, Affine *at) {
    int taps = between(m, 1, one_in(m, 5) ? 11 : 4), stride = one_in(m, 2) ? 1 : between(m, 2, 5);
    int dilation = one_in(m, 4) ? between(m, 2, 3) : 1, padding = between(m, 0, taps - 1);
    int window = add_axis(loops, taps);
    loops->dims[axis] = (int)max_of(0, size + 2 * padding - dilation * (taps - 1) - 1) / stride + 1;
    *at = (Affine){.offset = -padding};
    at->scale[axis] = stride;
    at->scale[window] = dilation;
    return window;
}

static Node *pool(Maker *m, Node *x) {
    Shape loops = x->shape;
    Map map = map_identity(loops.rank);
    for (int d = (int)max_of(0, x->shape.rank - between(m, 1, 2)); d < x->shape.rank; d++)
        add_window(m, &loops, d, x->shape.dims[d], &map.at[d]);
    return any_reduction(m, x, &loops, x->shape.rank, &map);
}

/* `axes` are the loop axes of the other operand. */
static Node *contract_with(Maker *m, Node *x, const Shape *loops, int rank, const Map *map, unsigned axes) {
    Shape part, shape = {0};
    map_restrict(loops, axes, &part);
    if (!fits(m, loops, rank) || part.rank > MAX_USER_RANK || shape_elements(&part) > 4L * m->most_elements)
        return NULL;
    Map other = {0};
    for (unsigned left = axes; left;) {
        int a = one_in(m, 3) ? between(m, 0, loops->rank - 1) : __builtin_ctz(left);
        if (left >> a & 1) other.at[add_axis(&shape, loops->dims[a])] = affine_axis(a);
        left &= ~(1U << a);
    }
    other.rank = shape.rank;
    Node *y = one_in(m, 4) ? partner(m, &shape) : new_parameter(m, &shape);
    if (one_in(m, 3)) y = graph_unary(m->graph, OP_TANH, y);
    return scaled_down(m, graph_contract(m->graph, x, y, loops, rank, (Map[]){*map, other}));
}

/* Along the last axis, with or without a batch of matrices. */
static Node *linear(Maker *m, Node *x) {
    Shape loops = x->shape;
    int last = loops.rank - 1, depth = add_axis(&loops, loops.dims[last]);
    loops.dims[last] = awkward_size(m, m->most_elements * (int64_t)loops.dims[depth] / shape_elements(&x->shape));
    Map map = map_identity(last + 1);
    map.at[last] = affine_axis(depth);
    unsigned batch = one_in(m, 3) ? (1U << between(m, 0, last)) - 1 : 0;
    Node *y = contract_with(m, x, &loops, last + 1, &map, batch | 3U << last);
    return y ? graph_binary(m->graph, OP_ADD, y, partner(m, &y->shape)) : x;
}

/* The loops are rows, groups, filters, places, channels and taps. */
static Node *convolve(Maker *m, Node *x) {
    if (x->shape.rank < 3 || x->shape.rank >= MOST_RANK) return x;
    int groups = one_in(m, 2) ? 1 : between(m, 1, x->shape.dims[1]), rank = x->shape.rank + 1;
    while (x->shape.dims[1] % groups) groups--;
    Shape loops = shape_insert(&x->shape, 1, groups);
    loops.dims[2] = awkward_size(m, 33 / groups);
    int channel = add_axis(&loops, x->shape.dims[1] / groups);
    Map map = {x->shape.rank, {affine_axis(0), affine_axis(channel)}};
    map.at[1].scale[1] = loops.dims[channel];
    for (int d = 2; d < x->shape.rank; d++) add_window(m, &loops, d + 1, x->shape.dims[d], &map.at[d]);
    Node *y = contract_with(m, x, &loops, rank, &map, 6U | ((1U << loops.rank) - (1U << channel)));
    return y ? graph_merge(m->graph, y, 1U << 2) : x;
}

/* Any small affine map at all. */
static Node *skew(Maker *m, Node *x) {
    Shape loops = {0};
    Map map = {.rank = x->shape.rank};
    for (int axes = between(m, 1, 4); axes; axes--) {
        int a = add_axis(&loops, awkward_size(m, 9));
        for (int uses = between(m, 0, 2); uses; uses--) map.at[any_axis(m, x)].scale[a] = between(m, -3, 4);
    }
    for (int d = 0; d < map.rank; d++) map.at[d].offset = between(m, 0, x->shape.dims[d] - 1);
    int rank = between(m, 1, loops.rank);
    if (one_in(m, 2))
        return rank == loops.rank ? graph_view(m->graph, x, &loops, &map) : any_reduction(m, x, &loops, rank, &map);
    Node *y = contract_with(m, x, &loops, rank, &map, (unsigned)between(m, 1, (1 << loops.rank) - 1));
    return y ? y : x;
}

static Node *concatenate(Maker *m, Node *x) {
    int axis = any_axis(m, x), count = between(m, 2, 4), size = x->shape.dims[axis];
    if (shape_elements(&x->shape) * count > m->most_elements) return x;
    Node *pieces[4];
    for (int k = 0; k < count; k++) {
        Shape shape = x->shape;
        shape.dims[axis] = one_in(m, 2) ? size : between(m, 1, size);
        pieces[k] = one_in(m, 2)
                        ? partner(m, &shape)
                        : graph_narrow(m->graph, x, axis, between(m, 0, size - shape.dims[axis]), shape.dims[axis]);
    }
    pieces[between(m, 0, count - 1)] = x;
    return graph_concat(m->graph, pieces, count, axis);
}

/* Steps along an axis with one weight and one bias, as a recurrent layer does. */
static Node *recur(Maker *m, Node *x) {
    enum { MOST_STEPS = 5 };
    Graph *g = m->graph;
    int last = x->shape.rank - 1, width = x->shape.dims[last];
    if (last == 0 || width > MOST_TERMS) return x;
    int axis = between(m, 0, last - 1), steps = (int)min_of(x->shape.dims[axis], MOST_STEPS);
    Node *weight = new_parameter(m, &(Shape){2, {width, width}}), *bias = new_parameter(m, &(Shape){1, {width}});
    Node *states[MOST_STEPS], *state = graph_narrow(g, x, axis, one_in(m, 2) ? 0 : -1, 1);
    Shape loops = state->shape;
    Map maps[2] = {map_identity(last + 1), {2, {affine_axis(last), affine_axis(add_axis(&loops, width))}}};
    maps[0].at[last] = affine_axis(last + 1);
    for (int t = 0; t < steps; t++) {
        Node *sum = scaled_down(m, graph_contract(g, state, weight, &loops, last + 1, maps));
        sum = graph_binary(g, OP_ADD, sum, graph_broadcast(g, bias, &sum->shape));
        states[t] = state = graph_unary(g, OP_TANH, graph_binary(g, OP_ADD, sum, graph_narrow(g, x, axis, t, 1)));
    }
    return one_in(m, 2) ? state : graph_concat(g, states, steps, axis);
}

/* The rows of `x` weighted by their likeness to each other, as in attention. */
static Node *attend(Maker *m, Node *x) {
    int last = x->shape.rank - 1, place = last - 1;
    if (last == 0) return x;
    Shape pairs = x->shape, mixing = x->shape;
    pairs.dims[last] = x->shape.dims[place];
    int depth = add_axis(&pairs, x->shape.dims[last]);
    add_axis(&mixing, x->shape.dims[place]);
    if (!fits(m, &pairs, depth)) return x;
    Map maps[2] = {map_identity(depth), map_identity(depth)};
    maps[0].at[last] = maps[1].at[last] = affine_axis(depth);
    maps[1].at[place] = affine_axis(last);
    Node *scores = scaled_down(m, graph_contract(m->graph, x, binary(m, x), &pairs, depth, maps));
    maps[1].at[place] = affine_axis(depth);
    maps[1].at[last] = affine_axis(last);
    return scaled_down(m, graph_contract(m->graph, graph_unary(m->graph, OP_TANH, scores), x, &mixing, depth, maps));
}

static Node *gather_or_scatter(Maker *m, Node *x) {
    int axis = any_axis(m, x), other = any_axis(m, x);
    bool gathers = one_in(m, 2);
    Shape shape = x->shape;
    shape.dims[axis] = awkward_size(m, 20);
    if (other != axis && one_in(m, 4))
        shape.dims[other] = gathers ? between(m, 1, shape.dims[other]) : shape.dims[other] + 1;
    if (!fits(m, &shape, shape.rank)) return x;
    if (gathers) return graph_gather(m->graph, x, new_positions(m, &shape, x->shape.dims[axis], one_in(m, 3)), axis);
    Shape listed = {.rank = shape.rank}; /* often one position for each slice, as in an embedding's gradient */
    bool by_slices = one_in(m, 2);
    for (int d = 0; d < shape.rank; d++) listed.dims[d] = by_slices && d != axis ? 1 : x->shape.dims[d];
    Node *positions = graph_broadcast(m->graph, new_positions(m, &listed, shape.dims[axis], one_in(m, 3)), &x->shape);
    return graph_unary(m->graph, OP_TANH, graph_scatter_add(m->graph, x, positions, axis, &shape));
}

/* A few steps that the backward pass computes again. */
static Node *recompute(Maker *m, Node *x) {
    int first = m->graph->nodes.count;
    for (int steps = between(m, 1, 3); steps; steps--) x = random_step(m, x);
    graph_mark_segment(m->graph, first);
    return x;
}

/* Of the given shape, from as many of the elements as there are. */
static Node *refit(Maker *m, Node *x, const Shape *shape) {
    if (shape_equal(&x->shape, shape)) return x;
    Node *flat = graph_reshape(m->graph, x, &(Shape){1, {(int)shape_elements(&x->shape)}});
    return graph_reshape(m->graph, graph_narrow(m->graph, flat, 0, 0, (int)shape_elements(shape)), shape);
}

/* A few steps on a carry and a slice, perhaps with a gradient among them. Most keep the carry's shape, and so its rows.
 */
static Node *scan_body(Maker *m, Node *carry, Node *slice) {
    Graph *g = m->graph;
    Node *y = graph_binary(g, one_in(m, 2) ? OP_ADD : OP_MUL, carry, slice);
    for (int steps = between(m, 1, 3); steps; steps--) {
        Node *next = random_step(m, y);
        if (shape_equal(&next->shape, &y->shape) || one_in(m, 2)) y = next;
    }
    if (one_in(m, 8)) graph_differentiate(g, graph_unary(g, OP_SIN, y), NULL, &carry, 1, &y);
    return y;
}

static Node *scan(Maker *m, Node *x) {
    enum { MOST_CARRIES = 2 };
    Graph *g = m->graph;
    if (x->shape.rank < 2 || (g->scan && one_in(m, 2))) return x;
    int axis = one_in(m, 2) ? 1 : any_axis(m, x), steps = (int)min_of(x->shape.dims[axis], between(m, 2, 7));
    Shape whole = {1, {steps}}, one = {0};
    Map steps_first = {.rank = x->shape.rank};
    for (int d = 0; d < x->shape.rank; d++)
        steps_first.at[d] = affine_axis(d == axis ? 0 : add_axis(&whole, one.dims[add_axis(&one, x->shape.dims[d])]));
    Node *sequence = graph_view(g, x, &whole, &steps_first), *first = partner(m, &one);
    Scan *loop = scan_begin(g, steps, one_in(m, 3));
    if (!loop) return x;

    int count = between(m, 1, MOST_CARRIES), most_elements = m->most_elements;
    m->most_elements = (int)max_of(most_elements / steps, shape_elements(&one));
    Node *carries[MOST_CARRIES], *nexts[MOST_CARRIES], *slice = scan_slice(loop, sequence);
    for (int c = 0; c < count; c++) carries[c] = scan_carry(loop, first);
    Node *y = scan_body(m, carries[count - 1], slice);
    nexts[0] = graph_unary(g, OP_TANH, refit(m, y, &one));
    if (count > 1)
        nexts[1] = one_in(m, 2) ? carries[0] : graph_binary(g, OP_SUB, nexts[0], graph_unary(g, OP_SIN, carries[0]));
    m->most_elements = most_elements;
    if (scan_finish(loop, nexts)) abort();

    Node *all = scan_stack(loop, y->shape.rank < MOST_RANK && one_in(m, 3) ? y : nexts[0]);
    return one_in(m, 4) ? graph_narrow(g, all, 0, between(m, 0, steps - 1), 1) : all;
}

Node *random_step(Maker *m, Node *x) {
    /* clang-format off */
    static Node *(*const STEPS[])(Maker *, Node *) = {
        unary, unary, binary, binary, binary, integers, detach_half,
        random_view, random_view, random_view, random_view, concatenate, gather_or_scatter, gather_or_scatter,
        scatter_into, reduce, reduce, pool, linear, linear, linear, convolve, convolve, convolve, skew, recur, attend,
        recompute, recompute, scan, scan, scan};
    /* clang-format on */
    if (x->shape.rank == 0) x = graph_broadcast(m->graph, x, &(Shape){1, {awkward_size(m, 40)}});
    return STEPS[between(m, 0, sizeof STEPS / sizeof *STEPS - 1)](m, x);
}
