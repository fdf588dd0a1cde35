#include "codegen/lower/cpu/nest.h"

#include "ir/support/integers.h"

Value box_length(const Nest *n, const Box *box, int axis) {
    return box->length[axis] ? box->length[axis] : loop_index(n->f, box->size[axis]);
}

bool box_divides(const Box *box, int axis, int step) {
    return (box->length[axis] ? box->unit[axis] : box->size[axis]) % step == 0;
}

int open_loop(Nest *n, Box *box, int axis, int step) {
    if (box->size[axis] <= step) return 0;
    LoopFunction *f = n->f;
    Box whole = *box;
    Value length = box_length(n, box, axis), start = loop_for(f, loop_index(f, 0), length, step);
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
    return axis == n->kernel->vector_axis || axis == n->kernel->row_axis || axis == n->joined_axis;
}

Pieces pieces_of(Nest *n, const Box *box, int axis, int size) {
    int extent = box_size(box, axis);
    if (axis == NO_AXIS || !size_must_be_known(n, axis))
        return (Pieces){n, *box, .axis = axis, .sizes = {size}, .counts = {1}};
    return (Pieces){n, *box, .axis = axis, .sizes = {size, extent % size},
                    .counts = {extent / size, extent % size > 0}};
}

Pieces even_pieces_of(Nest *n, const Box *box, int axis, int most) {
    int extent = box_size(box, axis), count = (int)ceil_div(extent, most), size = extent / count,
        larger = extent % count;
    return (Pieces){n, *box, .axis = axis, .sizes = {size + 1, size}, .counts = {larger, count - larger}};
}

bool next_piece(Pieces *p) {
    close_loops(p->nest, p->open);
    while (p->run < 2 && !p->counts[p->run]) p->run++;
    if (p->run == 2) return false;
    p->box = p->whole;
    if (p->axis != NO_AXIS) {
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
