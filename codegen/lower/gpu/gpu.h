/* The schedule for GPUs. A tile is one work-group's share of a kernel, and every value is a scalar. */
#ifndef NNC_CODEGEN_GPU_H
#define NNC_CODEGEN_GPU_H

#include "codegen/lower/evaluate.h"
#include "codegen/schedule/scheduler.h"

/* A kernel, and the part of its loops that one work-group runs. */
typedef struct {
    const Kernel *kernel;
    const Target *target;
    Shape box;
} Tile;

/* Some of a tile's axes as a single one, so that items can share them out whatever their sizes. The first varies
   fastest. */
typedef struct {
    int count, axes[MAX_AXES];
    int64_t length;
    int64_t step; /* of the first axis, in the access that ordered them */
} Span;

/* Neighbouring positions of the span are as near as they can be in `access`, which is what coalesces. */
Span span_of(const Tile *tile, AxisSet axes, const Access *access);
/* The tile's first point. */
Point origin_point(const Evaluator *e);
/* Moves the point to position `number` of the span, which is below `bound`. Returns whether that position exists. */
Value span_place(const Evaluator *e, const Tile *tile, const Span *span, Value number, int64_t bound, Point *point);

/* Opens a loop from 0 to `count`, the same for all items, as one that holds a barrier must be. */
Value uniform_loop(LoopFunction *f, int64_t count, int64_t step);
Value index_by(LoopFunction *f, Value index, LoopBinary op, int64_t number);
Value index_sum(LoopFunction *f, Value a, Value b);
LoopAddress element_of(Value array, Value index);

/* One work-group's time in nanoseconds, on a nominal device. Other groups can run while it waits. */
typedef struct {
    double busy, waiting;
} Work;

enum { MEMORY_LATENCY = 300, BARRIER_LATENCY = 30 };

static inline double work_time(Work work) { return work.busy + work.waiting; }
/* Of one instruction in every item. */
static inline double issue_time(const Target *target) { return target->group_size / 128.0; }
/* Of evaluating once in every item what precedes a reduction, or what follows it. A map has only the former. */
Work terms_work(const Tile *tile, bool after_reduction);

void lower_map(Evaluator *e, const Tile *tile);
Work map_work(const Tile *tile);
void lower_reduction(Evaluator *e, const Tile *tile);
Work reduction_work(const Tile *tile);
/* The work is infinite if no block fits the device. */
void lower_contraction(Evaluator *e, const Tile *tile);
Work contraction_work(const Tile *tile);

#endif
