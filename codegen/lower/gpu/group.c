/* From an item's number to a point of the kernel's loops. */
#include "codegen/lower/gpu/group.h"

Value always(const Group *g) { return loop_constant(g->f, (LoopType){LOOP_BOOL, 1}, true); }
Value word_constant(const Group *g, int number) { return loop_constant(g->f, (LoopType){LOOP_I32, 1}, number); }

Value index_by(const Group *g, Value index, LoopBinary op, int64_t number) {
    return loop_by(g->f, index, op, (double)number);
}

Value index_sum(const Group *g, Value a, Value b) { return loop_binary(g->f, LOOP_ADD, a, b); }

Value index_scaled(const Group *g, Value a, int64_t factor, Value b) {
    return index_sum(g, index_by(g, a, LOOP_MUL, factor), b);
}

LoopAddress run_at(Value array, Value index, int lanes) {
    return (LoopAddress){.array = array, .index = index, .lanes = lanes, .stride = 1};
}

Value uniform_loop(const Group *g, int64_t count, int64_t step, int copies) {
    Value start = loop_index(g->f, 0);
    return loop_for_unrolled(g->f, start, loop_index(g->f, count), step, copies);
}

/* A span leaves out the axes on which the tile has one position. */
static Value summands_in_use(const Group *g, const Span *span) {
    Value count = loop_index(g->f, span->length);
    for (int a = g->tile.kernel->rank; a < g->tile.box.rank; a++) {
        int size = g->tile.box.dims[a];
        if (!g->e->ends[a] || (size > 1 && a != span->axes[span->count - 1])) continue;
        Value length = length_in_use(g->e, a, tile_start(g->e, a), loop_index(g->f, size));
        count = index_by(g, length, LOOP_MUL, span->length / size);
    }
    return count;
}

Value summand_loop(const Group *g, const Span *span, int64_t step, int copies) {
    return loop_for_unrolled(g->f, loop_index(g->f, 0), summands_in_use(g, span), step, copies);
}

Value shared_loop(const Group *g, int64_t count, int lanes) {
    Value first = index_by(g, g->item, LOOP_MUL, lanes);
    if (count > g->items * lanes) return loop_for_unrolled(g->f, first, loop_index(g->f, count), g->items * lanes, 1);
    loop_if(g->f, count == g->items * lanes ? always(g) : index_by(g, first, LOOP_LT, count));
    return first;
}

Place tile_origin(const Group *g) {
    Point origin = {.vector_axis = NO_AXIS, .lanes = 1, .active = 1};
    for (int a = 0; a < g->tile.box.rank; a++) origin.at[a] = tile_start(g->e, a);
    return (Place){point_moved(g->e, &origin, NO_AXIS, 0), always(g)};
}

static void require_below(const Group *g, Place *place, Value number, int64_t limit) {
    place->exists = loop_binary(g->f, LOOP_AND, place->exists, index_by(g, number, LOOP_LT, limit));
}

Place place_in(const Group *g, Place from, const Span *span, Value number, int64_t bound, int lanes) {
    Place place = {point_moved(g->e, &from.point, NO_AXIS, 0), from.exists};
    if (bound > span->length) require_below(g, &place, number, span->length);
    for (int i = 0; i < span->count; i++) {
        int axis = span->axes[i], size = g->tile.box.dims[axis], extent = g->tile.kernel->loops.dims[axis];
        Value within = i + 1 < span->count ? index_by(g, number, LOOP_REM, size) : number;
        Value position = index_sum(g, position_value(g->f, tile_start(g->e, axis)), within);
        if (extent % size) require_below(g, &place, position, extent);
        if (g->e->ends[axis])
            place.exists =
                loop_binary(g->f, LOOP_AND, place.exists, loop_binary(g->f, LOOP_LT, position, g->e->ends[axis]));
        place.point.at[axis] = (Position){.base = position, .align = 1};
        number = index_by(g, number, LOOP_DIV, size);
    }
    if (lanes > 1) {
        place.point.vector_axis = span->axes[0];
        place.point.lanes = place.point.active = lanes;
    }
    return place;
}
