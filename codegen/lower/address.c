/* Where an access falls at a point: one address for all lanes, consecutive ones, a stride, or an offset for each. */
#include "codegen/lower/evaluate.h"

#include "codegen/schedule/tree/steps.h"
#include "ir/support/integers.h"

static Value plus(LoopFunction *f, Value a, Value b) { return a && b ? loop_binary(f, LOOP_ADD, a, b) : a ? a : b; }

Value with_number(LoopFunction *f, LoopBinary op, Value value, int64_t number) {
    return loop_by(f, value, op, (double)number);
}

static Value times(LoopFunction *f, Value value, int64_t factor) {
    return value && factor ? with_number(f, LOOP_MUL, value, factor) : NO_VALUE;
}

Value position_value(LoopFunction *f, Position position) {
    return plus(f, position.base, loop_index(f, position.offset));
}

Position tile_start(const Evaluator *e, int axis) {
    for (int loop = 0; loop < parallel_cuts(e->kernel); loop++) {
        Cut cut = e->kernel->cuts.items[loop];
        if (cut.axis == axis) return (Position){times(e->f, e->rounds[loop], cut.size), cut.size, 0};
    }
    return (Position){0};
}

Value least_in_tile(const Evaluator *e, const Affine *affine) {
    Shape tile = kernel_tile(e->kernel);
    Value least = loop_index(e->f, affine_range(affine, &tile).low);
    for (int a = 0; a < tile.rank; a++) least = plus(e->f, least, times(e->f, tile_start(e, a).base, affine->scale[a]));
    return least;
}

Position coordinate_position(const Evaluator *e, const Point *point, const Affine *coordinate) {
    Position sum = {.offset = coordinate->offset};
    for (int a = first_stepping_axis(e->kernel); a < INDEX_AXIS; a++) {
        int64_t scale = coordinate->scale[a];
        sum.base = plus(e->f, sum.base, times(e->f, e->steps[a], scale));
        sum.align = gcd_of(sum.align, scale < 0 ? -scale : scale);
    }
    for (int a = 0; a < e->kernel->loops.rank; a++) {
        int64_t scale = coordinate->scale[a];
        sum.base = plus(e->f, sum.base, times(e->f, point->at[a].base, scale));
        sum.align = gcd_of(sum.align, point->at[a].align * (scale < 0 ? -scale : scale));
        sum.offset += point->at[a].offset * scale;
    }
    return sum;
}

static bool is_vector(const Point *point) { return point->vector_axis != NO_AXIS && point->lanes > 1; }

static int lane_scale(const Point *point, const Affine *coordinate) {
    return is_vector(point) ? coordinate->scale[point->vector_axis] : 0;
}

Value coordinate_value(Evaluator *e, const Point *point, const Affine *coordinate) {
    Value first = loop_convert(e->f, position_value(e->f, coordinate_position(e, point, coordinate)), LOOP_I32);
    int scale = lane_scale(point, coordinate);
    return scale ? plus(e->f, first, times(e->f, loop_lane_numbers(e->f, point->lanes), scale)) : first;
}

static Value place_in_blocks(LoopFunction *f, const Addressing *addressing, Value coordinate) {
    Value block = with_number(f, LOOP_SHR, coordinate, __builtin_ctz((unsigned)addressing->block));
    return plus(f, times(f, block, addressing->block_stride),
                with_number(f, LOOP_AND, coordinate, addressing->block - 1));
}

/* An address under construction, whose constant is added last. */
typedef struct {
    Value index, offsets;
    int64_t constant, stride;
} Sum;

/* `term` is an i32 scalar or vector. */
static void add_scaled(LoopFunction *f, Sum *sum, Value term, int64_t factor) {
    if (loop_type(f, term).lanes > 1) sum->offsets = plus(f, sum->offsets, times(f, term, factor));
    else sum->index = plus(f, sum->index, times(f, loop_convert(f, term, LOOP_INDEX), factor));
}

/* Succeeds when the alignment of the point proves that its active lanes lie in one block. */
static bool add_within_block(Evaluator *e, const Point *point, const Addressing *addressing, Sum *sum) {
    Position position = coordinate_position(e, point, &addressing->blocked);
    int64_t block = addressing->block, scale = lane_scale(point, &addressing->blocked);
    int64_t align = gcd_of(position.align, block), low = position.offset & (align - 1);
    int64_t last = low + scale * (point->active - 1);
    if (last < 0 || last >= align || position.offset < 0) return false;
    position.offset -= low;
    if (align == block) {
        sum->constant += position.offset / block * addressing->block_stride;
        position.offset = 0;
    }
    sum->index = plus(e->f, sum->index, place_in_blocks(e->f, addressing, position_value(e->f, position)));
    sum->constant += low;
    sum->stride += scale;
    return true;
}

static void add_blocked(Evaluator *e, const Point *point, const Addressing *addressing, Value index, Sum *sum) {
    Value indexed = times(e->f, index, addressing->blocked.scale[INDEX_AXIS]);
    if (!indexed && add_within_block(e, point, addressing, sum)) return;
    Value coordinate = plus(e->f, coordinate_value(e, point, &addressing->blocked), indexed);
    add_scaled(e->f, sum, place_in_blocks(e->f, addressing, coordinate), 1);
}

LoopAddress evaluate_address(Evaluator *e, Point *point, int access) {
    return evaluate_address_after(e, point, access, NO_VALUE);
}

LoopAddress evaluate_address_after(Evaluator *e, Point *point, int access, Value distance) {
    LoopFunction *f = e->f;
    const Access *source = e->kernel->accesses.items[access];
    const Addressing *addressing = &e->addressings[access];
    Value index = source->index == NO_TERM ? NO_VALUE : evaluate_term(e, point, source->index);
    Value mask = source->mask == NO_TERM ? NO_VALUE : evaluate_term(e, point, source->mask);

    Sum sum = {.constant = addressing->start, .stride = is_vector(point) ? addressing->steps[point->vector_axis] : 0};
    for (int a = first_stepping_axis(e->kernel); a < INDEX_AXIS; a++)
        sum.index = plus(f, sum.index, times(f, e->steps[a], addressing->steps[a]));
    for (int loop = 0; loop < MAX_PARALLEL_LOOPS; loop++)
        sum.index = plus(f, sum.index, times(f, e->shares[loop], addressing->tile_steps[loop]));
    if (addressing->block) add_blocked(e, point, addressing, index, &sum);
    for (int a = 0; a < e->kernel->loops.rank; a++) {
        sum.index = plus(f, sum.index, times(f, point->at[a].base, addressing->steps[a]));
        sum.constant += point->at[a].offset * addressing->steps[a];
        if (!addressing->chunk_steps[a]) continue;
        Value position = e->chunk_starts[a] ? e->chunk_starts[a] : position_value(f, point->at[a]);
        Value chunk = with_number(f, LOOP_DIV, position, e->kernel->chunk.dims[a]);
        sum.index = plus(f, sum.index, times(f, chunk, addressing->chunk_steps[a]));
    }
    if (index) add_scaled(f, &sum, index, addressing->steps[INDEX_AXIS]);
    if (distance) add_scaled(f, &sum, distance, 1);

    bool varies = sum.stride || sum.offsets || (mask && loop_type(f, mask).lanes > 1);
    bool may_overrun = !access_stores(source) && !mask && sum.stride == 1 && !sum.offsets;
    Value active = varies && !may_overrun ? point_mask(e, point) : NO_VALUE;
    if (active) mask = mask ? loop_binary(f, LOOP_AND, mask, active) : active;
    return (LoopAddress){e->arrays[access],
                         plus(f, sum.index, loop_index(f, sum.constant)),
                         varies ? point->lanes : 1,
                         sum.stride,
                         sum.offsets,
                         mask};
}
