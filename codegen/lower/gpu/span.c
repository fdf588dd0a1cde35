/* From an item's number to a point of the kernel's loops. */
#include "codegen/lower/gpu/gpu.h"

#include <stdlib.h>

static int64_t distance_along(const Addressing *addressing, int axis) {
    return addressing->steps[axis] ? llabs(addressing->steps[axis]) : INT64_MAX;
}

Span span_of(const Tile *tile, AxisSet axes, const Access *access) {
    Addressing addressing = access_addressing(access);
    Span span = {.length = 1, .step = INT64_MAX};
    for (int axis = tile->box.rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1)) continue;
        int64_t distance = distance_along(&addressing, axis);
        int at = span.count++;
        for (; at > 0 && distance_along(&addressing, span.axes[at - 1]) > distance; at--)
            span.axes[at] = span.axes[at - 1];
        span.axes[at] = axis;
        span.length *= tile->box.dims[axis];
        if (tile->box.dims[axis] > 1 && distance < span.step) span.step = distance;
    }
    return span;
}

Point origin_point(const Evaluator *e) {
    Point origin = {.vector_axis = NO_AXIS, .lanes = 1, .active = 1};
    for (int a = 0; a < e->kernel->loops.rank; a++) origin.at[a] = tile_start(e, a);
    return point_moved(e, &origin, NO_AXIS, 0);
}

Value span_place(const Evaluator *e, const Tile *tile, const Span *span, Value number, int64_t bound, Point *point) {
    LoopFunction *f = e->f;
    Value exists = bound > span->length ? index_by(f, number, LOOP_LT, span->length)
                                        : loop_constant(f, (LoopType){LOOP_BOOL, 1}, true);
    for (int i = 0; i < span->count; i++) {
        int axis = span->axes[i], size = tile->box.dims[axis], extent = tile->kernel->loops.dims[axis];
        Value position = i + 1 < span->count ? index_by(f, number, LOOP_REM, size) : number;
        number = index_by(f, number, LOOP_DIV, size);
        if (size < extent) position = index_sum(f, tile_start(e, axis).base, position);
        if (extent % size) exists = loop_binary(f, LOOP_AND, exists, index_by(f, position, LOOP_LT, extent));
        point->at[axis] = (Position){position, 1, 0};
    }
    return exists;
}

Value uniform_loop(LoopFunction *f, int64_t count, int64_t step) {
    Value start = loop_index(f, 0);
    return loop_for(f, start, loop_index(f, count), step);
}

Value index_by(LoopFunction *f, Value index, LoopBinary op, int64_t number) {
    return loop_binary(f, op, index, loop_index(f, number));
}

Value index_sum(LoopFunction *f, Value a, Value b) { return loop_binary(f, LOOP_ADD, a, b); }

LoopAddress element_of(Value array, Value index) { return (LoopAddress){.array = array, .index = index, .lanes = 1}; }
