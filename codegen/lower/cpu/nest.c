#include "codegen/lower/cpu/nest.h"

#include "codegen/lower/cpu/traffic.h"
#include "ir/support/integers.h"

int open_loop(Nest *n, Box *box, int axis, int size, int count) {
    box->size[axis] = size;
    if (count == 1) return 0;
    int64_t align = gcd_of(box->at[axis].align, size);
    *box = box_at(n, box, axis, loop_for(n->f, loop_index(n->f, 0), loop_index(n->f, (int64_t)count * size), size));
    box->at[axis].align = align;
    box->size[axis] = size;
    forget_loads(&n->e);
    return 1;
}

int open_loops(Nest *n, Box *box, AxisSet axes) {
    int count = 0;
    for (int a = 0; a < n->kernel->loops.rank; a++)
        if (axes >> a & 1) count += open_loop(n, box, a, 1, box->size[a]);
    return count;
}

void close_loops(Nest *n, int count) {
    while (count-- > 0) loop_end(n->f);
    forget_loads(&n->e);
}

Chunks chunks_of(Nest *n, const Box *box, int axis, int size) {
    int extent = box_size(box, axis);
    return (Chunks){n, *box, .axis = axis, .sizes = {size, extent % size},
                    .counts = {extent / size, extent % size > 0}};
}

Chunks even_chunks_of(Nest *n, const Box *box, int axis, int most) {
    int extent = box_size(box, axis), count = (int)ceil_div(extent, most), size = extent / count,
        larger = extent % count;
    return (Chunks){n, *box, .axis = axis, .sizes = {size + 1, size}, .counts = {larger, count - larger}};
}

bool next_chunk(Chunks *c) {
    close_loops(c->nest, c->open);
    while (c->run < 2 && !c->counts[c->run]) c->run++;
    if (c->run == 2) return false;
    c->box = c->whole;
    if (c->axis != NO_AXIS) {
        if (c->run) c->box.at[c->axis].offset += (int64_t)c->sizes[0] * c->counts[0];
        c->open = open_loop(c->nest, &c->box, c->axis, c->sizes[c->run], c->counts[c->run]);
    }
    c->run++;
    return true;
}

Box box_at(const Nest *n, const Box *box, int axis, Value distance) {
    Box narrowed = *box;
    Position *at = &narrowed.at[axis];
    at->base = at->base ? loop_binary(n->f, LOOP_ADD, at->base, distance) : distance;
    at->align = narrowed.size[axis] = 1;
    return narrowed;
}

Point box_vector(const Nest *n, const Box *box, int axis, int lanes, int column) {
    int first = column * lanes;
    Point point = {.vector_axis = axis, .lanes = lanes, .active = (int)min_of(lanes, box_size(box, axis) - first)};
    for (int a = 0; a < n->kernel->loops.rank; a++) point.at[a] = box->at[a];
    return point_moved(&n->e, &point, axis, first);
}

static void lower_tile(Nest *n, const Box *tile) {
    if (n->kernel->kind == KERNEL_FIRST) lower_first(&n->e);
    else if (is_transposition(n->kernel)) lower_transposition(n, tile);
    else if (n->kernel->vector_axis >= n->kernel->rank) lower_dot(n, tile);
    else lower_outer(n, tile);
    forget_loads(&n->e);
}

void cpu_lower(LoopFunction *f, const Kernel *kernel, const Target *target) {
    Arena arena = {0};
    Nest n = {evaluator_new(&arena, f, kernel), f, kernel, target};
    choose_streamed_stores(&n);
    Box tile = {0};
    for (int a = 0; a < kernel->loops.rank; a++) tile.size[a] = kernel->loops.dims[a];
    int axis = kernel->tile_axis, rest = axis == NO_AXIS ? 0 : tile.size[axis] % kernel->tile;
    if (axis != NO_AXIS) {
        tile.at[axis] =
            (Position){loop_binary(f, LOOP_MUL, loop_tile(f), loop_index(f, kernel->tile)), kernel->tile, 0};
        tile.size[axis] = kernel->tile;
    }
    if (rest) loop_if(f, loop_binary(f, LOOP_LT, loop_tile(f), loop_index(f, kernel->tiles - 1)));
    lower_tile(&n, &tile);
    if (rest) {
        loop_else(f);
        tile.size[axis] = rest;
        lower_tile(&n, &tile);
        loop_end(f);
    }
    finish_streamed_stores(&n);
    arena_free(&arena);
}
