/* Chooses how each kernel runs on a GPU. Every tensor is dense: staging through local memory lets a contraction read
   either way round, so nothing needs packing. The costs describe a nominal device, not a measured one. */
#include "codegen/lower/gpu/gpu.h"

#include "codegen/schedule/tile/stages.h"
#include "ir/support/integers.h"

#include <math.h>

enum {
    LAUNCH_TIME = 5000, /* nanoseconds */
    COMPUTE_UNITS = 64,
    GROUPS_PER_UNIT = 4,
    ACCESS_INSTRUCTIONS = 12, /* what a load or a store is worth, at memory's bandwidth */
    OVERLAPPED_POINTS = 4,    /* how many of an item's points wait for memory together */
};

static Tile tile_of(const Kernel *kernel, const Target *target, int axis, int size) {
    Tile tile = {kernel, target, kernel->loops};
    if (axis != NO_AXIS) tile.box.dims[axis] = size;
    return tile;
}

Work terms_work(const Tile *tile, bool after_reduction) {
    int instructions = 0;
    EACH (term, tile->kernel->terms) instructions += term->after_reduction == after_reduction;
    EACH (access, tile->kernel->accesses)
        instructions += ACCESS_INSTRUCTIONS * (access_follows_reduction(*access) == after_reduction);
    return (Work){instructions * issue_time(tile->target), (double)MEMORY_LATENCY / OVERLAPPED_POINTS};
}

/* Blocks gain nothing where the operands are not reused, as in a depthwise convolution or a batch of one row. */
static bool is_blocked(const Tile *tile) {
    return kernel_is_contraction(tile->kernel) && work_time(contraction_work(tile)) < work_time(reduction_work(tile));
}

static Work tile_work(const Tile *tile) {
    if (tile->kernel->kind != KERNEL_REDUCE) return map_work(tile);
    return is_blocked(tile) ? contraction_work(tile) : reduction_work(tile);
}

static double kernel_time(const void *target, const Kernel *kernel, int axis, int size) {
    Tile tile = tile_of(kernel, target, axis, size);
    Work work = tile_work(&tile);
    int64_t groups_per_unit = ceil_div(axis == NO_AXIS ? 1 : ceil_div(kernel->loops.dims[axis], size), COMPUTE_UNITS);
    return work.busy * (double)groups_per_unit + work.waiting * (double)ceil_div(groups_per_unit, GROUPS_PER_UNIT);
}

static CostModel costs(const Target *target) {
    return (CostModel){.target = target, .kernel = kernel_time, .barrier = LAUNCH_TIME};
}

static double time_when_cut(const CostModel *model, Kernel *kernel, int axis) {
    return best_cut(model, &kernel, &axis, 1).cost;
}

/* The reduced axis to cut, if the results alone would leave most of the device idle; otherwise NO_AXIS. */
static int axis_to_split(const CostModel *model, Kernel *kernel) {
    double least = INFINITY;
    int best = NO_AXIS;
    for (int axis = NO_AXIS; axis < kernel->rank; axis++) least = fmin(least, time_when_cut(model, kernel, axis));
    for (int axis = kernel->rank; axis < kernel->loops.rank; axis++) {
        double time = 2 * (time_when_cut(model, kernel, axis) + LAUNCH_TIME);
        if (time >= least) continue;
        least = time;
        best = axis;
    }
    return best;
}

static void lay_out(const Schedule *schedule) {
    EACH (tensor, schedule->tensors)
        if (!(*tensor)->layout->chosen) *(*tensor)->layout = layout_dense(&(*tensor)->shape);
}

static void arrange(Schedule *schedule, const Target *target) {
    CostModel model = costs(target);
    lay_out(schedule);
    double alone = 0;
    EACH (kernel, schedule->kernels) alone += kernel_time(target, *kernel, NO_AXIS, 0);
    /* Sharing a step among work-groups can cost a launch for each kernel. */
    schedule->serial = alone < (double)LAUNCH_TIME * schedule->kernels.count;
    for (int k = 0, fused = schedule->kernels.count; k < fused && !schedule->serial; k++) {
        Kernel *kernel = schedule->kernels.items[k];
        int axis = kernel->kind == KERNEL_REDUCE ? axis_to_split(&model, kernel) : NO_AXIS;
        if (axis != NO_AXIS) schedule_split_reduction(schedule, kernel, axis);
    }
    lay_out(schedule);
}

static void lower(LoopFunction *f, const Kernel *kernel, const Target *target) {
    Arena arena = {0};
    Evaluator e = evaluator_new(&arena, f, kernel);
    Tile tile = tile_of(kernel, target, kernel->tile_axis, kernel->tile);
    if (kernel->kind == KERNEL_FIRST) {
        loop_if(f, index_by(f, loop_item(f), LOOP_EQ, 0));
        lower_first(&e);
        loop_end(f);
    } else if (kernel->kind == KERNEL_REDUCE) {
        (is_blocked(&tile) ? lower_contraction : lower_reduction)(&e, &tile);
    } else {
        lower_map(&e, &tile);
    }
    arena_free(&arena);
}

const Scheduler gpu_scheduler = {.arrange = arrange, .costs = costs, .lower = lower};
