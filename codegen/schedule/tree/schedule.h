/* One graph as kernels, chained into jobs and ordered into stages, with a place for every tensor. */
#ifndef NNC_IR_SCHEDULE_H
#define NNC_IR_SCHEDULE_H

#include "codegen/schedule/tree/kernel.h"

#include <stdio.h>

/* Kernels that cut the same axis alike, so that one thread can run them all on a tile with no barrier between. */
typedef struct {
    KernelList kernels;
    int tiles;
} Job;

/* Jobs that are independent of each other. */
typedef struct {
    LIST(Job) jobs;
    const Kernel *exchange; /* that is made before they start, or NULL */
} Stage;

typedef struct Schedule {
    Arena *arena;
    const Graph *graph;
    LIST(Tensor *) tensors;
    KernelList kernels; /* each after those it depends on */
    bool serial;        /* too small to share among threads */
    LIST(Stage) stages;
    uint64_t temporary_bytes, scratch_bytes;
} Schedule;

/* A temporary whose layout is still to be chosen. */
Tensor *schedule_add_tensor(Schedule *schedule, DType dtype, const Shape *shape);

/* The passes, in order. A target's scheduler runs between the second and the last three. */

/* An equivalent graph whose contractions never read outside their operands, which are padded instead. */
Graph *graph_pad_operands(const Graph *graph);

/* Groups an optimised graph into kernels. `layouts` has one for each variable. */
Schedule *schedule_fuse(const Graph *graph, Layout *layouts);

/* The one of them that a variable uses: an optimizer's state shares its parameter's. */
Layout *variable_layout(const Program *program, Layout *layouts, int variable);

/* Turns a reduction into partial results, one for each tile of the reduced `axis` (NO_AXIS leaves the choice open), and
   returns the new kernel that combines them in order and takes over the epilogue. Both stay in the schedule, like the
   copies below. */
Kernel *schedule_split_reduction(Schedule *schedule, Kernel *kernel, int axis);

/* Returns a new kernel that copies what `load` reads to a new tensor, and makes `load` read that. The caller lays the
   copy out. */
Kernel *schedule_copy_operand(Schedule *schedule, Access *load);
/* Whether such a kernel copies all that another load needs; if so, that load can share the copy. */
bool copy_covers(const Kernel *copy, const Access *load);
void schedule_share_copy(Schedule *schedule, Access *load, const Kernel *copy);

/* Makes each assignment wait for the readers of the old value, and sorts the kernels. */
void schedule_order_assignments(Schedule *schedule);

/* What a target's work costs, in nanoseconds. */
typedef struct {
    const void *target;
    /* Of the whole kernel, cut along `axis` (or NO_AXIS) into tiles of this size. */
    double (*kernel)(const void *target, const Kernel *kernel, int axis, int tile);
    double barrier;
    double moved_byte; /* read by another thread than wrote it */
} CostModel;

/* Cuts the kernels into tiles, chains them into jobs, and orders those into stages. */
void schedule_form_stages(Schedule *schedule, const CostModel *costs);

/* Moves what stays within a job to scratch, if `use_scratch`, and gives offsets from 0 to scratch and temporaries. */
void schedule_plan_memory(Schedule *schedule, bool use_scratch);

/* The floats that an exchange sums, gaps included. They start at its first tensor. */
uint64_t exchange_floats(const Kernel *exchange);

/* The room that a tensor takes in the arena or in scratch. */
uint64_t tensor_reserved_bytes(DType dtype, const Layout *layout);

/* The part of a tensor's `axis` that a loop axis runs through in order, with no two positions sharing an element. */
typedef struct {
    int axis;
    int64_t start, length;
} Slicing;

bool access_slicing(const Access *access, int loop_axis, Slicing *slicing);

/* Whether two accesses reach the same part of their tensor in each tile, if their kernels are cut along these axes. */
bool same_slicing(const Access *a, int a_axis, const Access *b, int b_axis);

/* An access in terms of memory: element `start` + the sum of position * steps[axis] + tile * `tile_step`, plus the
   place of the coordinate `blocked` when `block` is not 0. There is no padding, so it compares as bytes. */
typedef struct {
    int64_t start, steps[MAX_AXES], tile_step, block_stride;
    Affine blocked;
    int block;
} Addressing;

Addressing access_addressing(const Access *access);

/* Such as "contract Linear+ReLU": its kind, and the operations that are fused into it. */
const char *kernel_title(Arena *arena, const Kernel *kernel);
void schedule_print(const Schedule *schedule, FILE *out);

#endif
