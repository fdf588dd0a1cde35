/* The gradient of a tensor that is read through an affine map. Each element receives the sum over the loop positions
   that read it, so the map is solved, one coordinate at a time, for one loop axis each. Those axes become the
   gradient's own, and the others are reduced.

   A coordinate with a stride is first written as radix * high + low. For a split axis that just undoes the split. For
   a strided convolution, `low` is the phase, and each phase is a convolution with a part of the kernel. */
#include "ir/gradient/gradient.h"

#include "ir/support/integers.h"

#include <assert.h>
#include <stdlib.h>

enum { NONE = -1, MAX_DIGITS = 4 * MAX_AXES };

/* Values `first` and on of a coordinate, or of a digit of one. */
typedef struct Digit {
    int first, length;
    int axis; /* that runs through them, or NONE */
    int radix;
    const struct Digit *high, *low;
} Digit;

/* There is an unknown for each loop axis longer than 1, and for each that solving adds. Axis u runs through unknown u
   until that is solved for, and from then on through a digit. */
typedef struct {
    Shape unknowns, axes;
    Map solution; /* the unknowns, in terms of the axes */
    unsigned solved;
    unsigned confined; /* unknowns whose range holds by itself, or by a read that gives 0 outside it */
    bool coarse;       /* no coordinate is split into digits, which takes more work but fewer axes */
    int width;         /* the loops that the gradient needs; past MAX_AXES, the rest is meaningless */
    bool empty;        /* no position reads the tensor */
    Digit digits[MAX_DIGITS];
    int digit_count;
    Map position;                       /* the node's loop position, in terms of the unknowns */
    const Digit *coordinates[MAX_AXES]; /* of the tensor */
    int rank;
} Solver;

static int add_unknown(Solver *s, int size) {
    if (++s->width > MAX_AXES) return 0;
    int u = s->unknowns.rank++;
    s->axes.rank = s->solution.rank = u + 1;
    s->unknowns.dims[u] = s->axes.dims[u] = size;
    s->solution.at[u] = affine_axis(u);
    return u;
}

static const Digit *add_digit(Solver *s, Digit digit) {
    assert(s->digit_count < MAX_DIGITS);
    s->width += !digit.radix && digit.axis == NONE;
    s->digits[s->digit_count] = digit;
    return &s->digits[s->digit_count++];
}

/* The unsolved axis that moves the coordinate furthest: solving for it leaves the least to reduce. */
static int widest_axis(const Solver *s, const Affine *coordinate, bool unit_steps) {
    int widest = NONE;
    int64_t most = 0;
    for (int a = 0; a < s->axes.rank; a++) {
        int64_t step = abs(coordinate->scale[a]), reach = step * (s->axes.dims[a] - 1);
        if (s->solved >> a & 1 || (unit_steps && step != 1) || reach <= most) continue;
        widest = a;
        most = reach;
    }
    return widest;
}

/* Makes an axis run through the `wanted` values of a coordinate, which is in terms of the unknowns. */
static const Digit *solve_whole(Solver *s, const Affine *of_unknowns, Range wanted) {
    Affine coordinate = affine_compose(of_unknowns, &s->solution);
    Range range = affine_range(&coordinate, &s->axes);
    int first = (int)max_of(range.low, wanted.low), length = (int)(min_of(range.high, wanted.high) - first + 1);
    s->empty |= length < 1;
    if (length < 1 || range.low == range.high) return add_digit(s, (Digit){.first = first, .length = 1, .axis = NONE});

    int pivot = widest_axis(s, &coordinate, true);
    if (pivot == NONE) { /* try every position, and keep those where this slack is 0 */
        pivot = add_unknown(s, 1);
        coordinate.scale[pivot] = 1;
    }
    int sign = coordinate.scale[pivot];
    coordinate.scale[pivot] = -1;
    coordinate.offset -= first;
    Map substitution = map_identity(s->axes.rank);
    substitution.at[pivot] = (Affine){0};
    affine_add(&substitution.at[pivot], &coordinate, -sign);
    s->solution = map_compose(&s->solution, &substitution);
    s->axes.dims[pivot] = length;
    s->solved |= 1U << pivot;
    return add_digit(s, (Digit){.first = first, .length = length, .axis = pivot});
}

static const Digit *solve(Solver *s, const Affine *of_unknowns, Range wanted);

/* With two phases, the pairs can start one element later and still be affine. Padding then costs no extra pair, which
   for a small image is much of the work. Returns how far the start has moved. */
static int swap_phases(Affine *high, Affine *low) {
    Affine swapped = {.offset = 1};
    affine_add(&swapped, low, -1);
    affine_add(high, &swapped, -1);
    *low = swapped;
    return 1;
}

static const Digit *solve_digits(Solver *s, const Affine *coordinate, int radix, Range wanted) {
    Affine high = {0}, low = {0};
    for (int a = 0; a < s->axes.rank; a++) {
        if (s->axes.dims[a] == 1) continue;
        low.scale[a] = coordinate->scale[a] % radix;
        if (radix > 2 && abs(low.scale[a]) == radix - 1) low.scale[a] = low.scale[a] > 0 ? -1 : 1;
        high.scale[a] = (coordinate->scale[a] - low.scale[a]) / radix;
    }
    Range spread = affine_range(&low, &s->axes), phases = {0, radix - 1};
    low.offset = (int)-spread.low;
    int base = coordinate->offset - low.offset, carries = (int)((spread.high - spread.low) / radix) + 1;
    if (carries > 1) {
        int carry = add_unknown(s, carries);
        s->confined |= 1U << carry;
        low.scale[carry] = -radix;
        high.scale[carry] = 1;
    }
    if (radix == 2 && spread.high > spread.low && (wanted.low - base) % 2 &&
        affine_range(coordinate, &s->unknowns).low < wanted.low)
        base += swap_phases(&high, &low);
    Digit digit = {.axis = NONE, .radix = radix};
    digit.low = carries > 1 ? solve_whole(s, &low, phases) : solve(s, &low, phases);
    digit.high = solve(s, &high, (Range){floor_div(wanted.low - base, radix), floor_div(wanted.high - base, radix)});
    digit.first = base + radix * digit.high->first;
    digit.length = radix * digit.high->length;
    return add_digit(s, digit);
}

static const Digit *solve(Solver *s, const Affine *of_unknowns, Range wanted) {
    Affine coordinate = affine_compose(of_unknowns, &s->solution);
    unsigned axes = affine_axes(&coordinate, &s->axes);
    if (!axes || axes & s->solved || s->coarse || s->width > MAX_AXES) return solve_whole(s, of_unknowns, wanted);
    int radix = 0;
    for (int a = 0; a < s->axes.rank; a++)
        if (axes >> a & 1) radix = (int)gcd_of(radix, abs(coordinate.scale[a]));
    if (radix == 1) radix = abs(coordinate.scale[widest_axis(s, &coordinate, false)]);
    return radix > 1 ? solve_digits(s, &coordinate, radix, wanted) : solve_whole(s, of_unknowns, wanted);
}

static bool solve_map(Solver *s, const Node *node, int k, bool coarse) {
    *s = (Solver){.coarse = coarse, .position.rank = node->loops.rank};
    for (int a = 0; a < node->loops.rank; a++)
        if (node->loops.dims[a] > 1) s->position.at[a] = affine_axis(add_unknown(s, node->loops.dims[a]));
    const Shape *tensor = &node->args[k]->shape;
    Map read = map_compose(&node->maps[k], &s->position);
    for (int d = 0; d < tensor->rank; d++) {
        const Digit *whole = solve(s, &read.at[d], (Range){0, tensor->dims[d] - 1});
        s->coordinates[s->rank++] = whole;
    }
    return s->width <= MAX_AXES;
}

/* The gradient's loops, and the solver's axes in terms of them. */
typedef struct {
    Shape loops;
    int rank;
    Map axes;
} Nest;

static void add_loop(Nest *nest, int axis, int length) {
    if (axis != NONE) nest->axes.at[axis] = affine_axis(nest->loops.rank);
    nest->loops.dims[nest->loops.rank++] = length;
}

static void add_digit_loops(Nest *nest, const Digit *digit) {
    assert(digit);
    if (digit->radix) {
        add_digit_loops(nest, digit->high);
        add_digit_loops(nest, digit->low);
    } else {
        add_loop(nest, digit->axis, digit->length);
    }
}

static Nest arrange_loops(const Solver *s) {
    Nest nest = {.axes.rank = s->axes.rank};
    for (int d = 0; d < s->rank; d++) add_digit_loops(&nest, s->coordinates[d]);
    nest.rank = nest.loops.rank;
    for (int a = 0; a < s->axes.rank; a++)
        if (!(s->solved >> a & 1)) add_loop(&nest, a, s->axes.dims[a]);
    return nest;
}

/* Notes the unknowns that are whole coordinates of a tensor that the gradient reads. */
static void confine_by_read(Solver *s, const Map *of_unknowns, const Shape *tensor) {
    for (int d = 0; d < tensor->rank; d++)
        for (int u = 0; u < s->unknowns.rank; u++) {
            const Affine *at = &of_unknowns->at[d];
            if (affine_axes(at, &s->unknowns) == 1U << u && at->scale[u] == 1 && at->offset == 0 &&
                tensor->dims[d] == s->unknowns.dims[u])
                s->confined |= 1U << u;
        }
}

/* Broadcasts `upstream` along each unknown that could still leave its range, so that reading it there gives 0. */
static Node *confine_the_rest(Graph *graph, const Solver *s, Node *upstream, Map *of_unknowns) {
    Shape shape = upstream->shape;
    Map identity = map_identity(shape.rank);
    for (int u = 0; u < s->unknowns.rank; u++) {
        Range range = affine_range(&s->solution.at[u], &s->axes);
        if (s->confined >> u & 1 || (range.low >= 0 && range.high < s->unknowns.dims[u])) continue;
        assert(shape.rank < MAX_AXES);
        shape.dims[shape.rank++] = s->unknowns.dims[u];
        of_unknowns->at[of_unknowns->rank++] = affine_axis(u);
    }
    return shape.rank > identity.rank ? graph_view(graph, upstream, &shape, &identity) : upstream;
}

static Node *fit_axis(Graph *graph, Node *x, int axis, int first, int length) {
    return first == 0 && length == x->shape.dims[axis] ? x : graph_narrow(graph, x, axis, first, length);
}

/* Merges the axes of a digit, the first of which is `axis`, into one. */
static Node *join_digits(Graph *graph, Node *x, int axis, const Digit *digit) {
    if (!digit->radix) return x;
    x = join_digits(graph, x, axis, digit->high);
    x = join_digits(graph, x, axis + 1, digit->low);
    return graph_merge(graph, fit_axis(graph, x, axis + 1, -digit->low->first, digit->radix), 1U << (axis + 1));
}

static Patch assemble(Graph *graph, Node *digits, const Solver *s, const Shape *shape) {
    const Digit *const *coordinates = s->coordinates;
    Patch patch = {.value = digits};
    for (int d = 0; d < s->rank; d++) patch.value = join_digits(graph, patch.value, d, coordinates[d]);
    for (int d = 0; d < s->rank; d++) {
        int first = coordinates[d]->first, end = (int)min_of(first + coordinates[d]->length, shape->dims[d]);
        patch.first[d] = (int)max_of(first, 0);
        patch.value = fit_axis(graph, patch.value, d, patch.first[d] - first, end - patch.first[d]);
    }
    return patch;
}

Patch mapped_gradient(Graph *graph, const Node *node, int k, Node *upstream) {
    Solver s;
    if (!solve_map(&s, node, k, false)) solve_map(&s, node, k, true);
    assert(s.width <= MAX_AXES);
    const Shape *shape = &node->args[k]->shape;
    if (s.empty) return (Patch){0};

    Node *factor = node->op == OP_CONTRACT ? node->args[!k] : NULL;
    Map result = map_identity(node->shape.rank), maps[2] = {map_compose(&result, &s.position)};
    confine_by_read(&s, &maps[0], &node->shape);
    if (factor) {
        maps[1] = map_compose(&node->maps[!k], &s.position);
        confine_by_read(&s, &maps[1], &factor->shape);
    }
    upstream = confine_the_rest(graph, &s, upstream, &maps[0]);

    Nest nest = arrange_loops(&s);
    Map unknowns = map_compose(&s.solution, &nest.axes);
    for (int m = 0; m < 2; m++) maps[m] = map_compose(&maps[m], &unknowns);
    Op op = nest.rank == nest.loops.rank ? OP_VIEW : OP_SUM;
    Node *digits = factor ? graph_contract(graph, upstream, factor, &nest.loops, nest.rank, maps)
                          : graph_reduce(graph, op, upstream, &nest.loops, nest.rank, maps);
    return assemble(graph, digits, &s, shape);
}
