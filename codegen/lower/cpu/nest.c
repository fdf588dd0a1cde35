#include "codegen/lower/cpu/nest.h"

#include "ir/support/integers.h"

Value box_length(const Nest *n, const Box *box, int axis) {
    return box->length[axis] ? box->length[axis] : loop_index(n->f, box->size[axis]);
}

int64_t box_positions(const Box *box, AxisSet axes) {
    int64_t count = 1;
    for (int a = 0; a < MAX_AXES; a++) count *= axes & axis_set(a) ? box->size[a] : 1;
    return count;
}

void clip_box(const Nest *n, Box *box, int axis) {
    if (!n->e.ends[axis] || size_must_be_known(n, axis)) return;
    int whole_rows = (int)gcd_of(n->kernel->shrinkage.steps[axis], n->kernel->loops.dims[axis]);
    int64_t start = gcd_of(box->at[axis].align, box->at[axis].offset);
    box->unit[axis] = (int)gcd_of(gcd_of(box->length[axis] ? box->unit[axis] : box->size[axis], whole_rows), start);
    box->length[axis] = length_in_use(&n->e, axis, box->at[axis], box_length(n, box, axis));
}

bool box_divides(const Box *box, int axis, int step) {
    return (box->length[axis] ? box->unit[axis] : box->size[axis]) % step == 0;
}

int open_loop(Nest *n, Box *box, int axis, int step) {
    LoopFunction *f = n->f;
    Box whole = *box;
    Value length = box_length(n, box, axis), in_use = length;
    if (n->e.ragged & axis_set(axis)) in_use = length_in_use(&n->e, axis, box->at[axis], length);
    if (box->size[axis] <= step && !is_clipped(n->kernel, axis)) {
        if (in_use == length && (step > 1 || !box->length[axis])) return 0;
        loop_if(f, loop_binary(f, LOOP_LT, loop_index(f, 0), in_use));
        box->length[axis] = NO_VALUE;
        return 1;
    }
    step = (int)min_of(step, box->size[axis]);
    Interval loop = within_band(n, box, axis, step, (Interval){loop_index(f, 0), in_use});
    Value start = loop_for(f, loop.start, loop.end, step);
    *box = box_at(n, box, axis, start);
    box->at[axis].align = gcd_of(whole.at[axis].align, step);
    box->size[axis] = step;
    if (!box_divides(&whole, axis, step)) {
        box->length[axis] = loop_binary(f, LOOP_MIN, loop_binary(f, LOOP_SUB, length, start), loop_index(f, step));
        box->unit[axis] = (int)gcd_of(whole.length[axis] ? whole.unit[axis] : whole.size[axis], step);
    }
    forget_loads(&n->e);
    return 1;
}

int open_loops(Nest *n, Box *box, AxisSet axes) {
    int count = 0;
    for (int a = 0; a < n->kernel->loops.rank; a++)
        if (axes & axis_set(a)) count += open_loop(n, box, a, 1);
    return count;
}

void close_loops(Nest *n, int count) {
    while (count-- > 0) loop_end(n->f);
    forget_loads(&n->e);
}

bool size_must_be_known(const Nest *n, int axis) {
    if (axis >= n->kernel->rank && n->e.ends[axis]) return false;
    return axis == n->kernel->vector_axis || axis == n->kernel->row_axis || axis == n->joined_axis;
}

Pieces pieces_of(Nest *n, const Box *box, int axis, int size) {
    int extent = box_size(box, axis);
    if (axis == NO_AXIS || !size_must_be_known(n, axis))
        return (Pieces){n, *box, .axis = axis, .sizes = {size}, .counts = {1}};
    return (Pieces){n, *box, .axis = axis, .sizes = {size, extent % size},
                    .counts = {extent / size, extent % size > 0}};
}

/* The same two sizes, in the numbers that pass the end by the least. */
static void share_out_at_run_time(Pieces *p) {
    LoopFunction *f = p->nest->f;
    Value large = loop_index(f, p->sizes[0]), small = loop_index(f, p->sizes[1]);
    Value length = length_in_use(&p->nest->e, p->axis, p->whole.at[p->axis], box_length(p->nest, &p->whole, p->axis));
    Value count = loop_binary(f, LOOP_DIV, loop_binary(f, LOOP_ADD, length, small), large);
    Value larger = loop_binary(f, LOOP_SUB, length, loop_binary(f, LOOP_MUL, count, small));
    larger = loop_binary(f, LOOP_MAX, larger, loop_index(f, 0));
    p->lengths[0] = loop_binary(f, LOOP_MUL, larger, large);
    p->lengths[1] = loop_binary(f, LOOP_MUL, loop_binary(f, LOOP_SUB, count, larger), small);
}

static int open_shared_out_run(Pieces *p) {
    LoopFunction *f = p->nest->f;
    Value first = p->run ? p->lengths[0] : loop_index(f, 0), end = loop_binary(f, LOOP_ADD, first, p->lengths[p->run]);
    p->box = box_at(p->nest, &p->whole, p->axis, loop_for(f, first, end, p->sizes[p->run]));
    p->box.size[p->axis] = p->sizes[p->run];
    forget_loads(&p->nest->e);
    return 1;
}

Pieces even_pieces_of(Nest *n, const Box *box, int axis, int most) {
    int extent = box_size(box, axis), count = (int)ceil_div(extent, most), size = extent / count,
        larger = extent % count;
    Pieces pieces = {n, *box, .axis = axis, .sizes = {size + 1, size}, .counts = {larger, count - larger}};
    if (larger && n->e.ragged & axis_set(axis)) share_out_at_run_time(&pieces);
    return pieces;
}

bool next_piece(Pieces *p) {
    close_loops(p->nest, p->open);
    while (p->run < 2 && !p->counts[p->run]) p->run++;
    if (p->run == 2) return false;
    p->box = p->whole;
    if (p->lengths[0]) {
        p->open = open_shared_out_run(p);
    } else if (p->axis != NO_AXIS) {
        if (p->run) p->box.at[p->axis].offset += (int64_t)p->sizes[0] * p->counts[0];
        if (size_must_be_known(p->nest, p->axis)) p->box.size[p->axis] = p->sizes[p->run] * p->counts[p->run];
        p->open = open_loop(p->nest, &p->box, p->axis, p->sizes[p->run]);
    }
    p->run++;
    return true;
}

Box box_at(const Nest *n, const Box *box, int axis, Value distance) {
    Box narrowed = *box;
    Position *at = &narrowed.at[axis];
    at->base = at->base ? loop_binary(n->f, LOOP_ADD, at->base, distance) : distance;
    at->align = narrowed.size[axis] = 1;
    narrowed.length[axis] = NO_VALUE;
    return narrowed;
}

Point box_vector(const Nest *n, const Box *box, int axis, int lanes, int column) {
    int first = column * lanes;
    Point point = {.vector_axis = axis, .lanes = lanes, .active = (int)min_of(lanes, box_size(box, axis) - first)};
    for (int a = 0; a < n->kernel->loops.rank; a++) point.at[a] = box->at[a];
    return point_moved(&n->e, &point, axis, first);
}

LoopAddress vector_in(const Nest *n, Value array, Value number, int lanes) {
    Value index = loop_binary(n->f, LOOP_MUL, number, loop_index(n->f, lanes));
    return (LoopAddress){.array = array, .index = index, .lanes = lanes, .stride = 1};
}
