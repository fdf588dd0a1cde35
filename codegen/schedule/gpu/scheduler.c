/* Chooses how each kernel runs on a GPU. Every tensor is dense: staging through local memory lets a contraction read
   either way round, so nothing needs packing. The costs describe a nominal device, not a measured one. */
#include "codegen/lower/gpu/gpu.h"

#include "codegen/lower/lower.h"
#include "codegen/schedule/tile/transform.h"
#include "ir/support/integers.h"

#include <math.h>

enum {
    LAUNCH_TIME = 5000, /* nanoseconds */
    COMPUTE_UNITS = 64,
    GROUPS_PER_UNIT = 4,
    ACCESS_INSTRUCTIONS = 12, /* what a load or a store is worth, at memory's bandwidth */
    OVERLAPPED_POINTS = 4,    /* how many of an item's points wait for memory together */
};

Work terms_work(const Tile *tile, bool after_reduction) {
    int instructions = 0;
    EACH (term, tile->kernel->terms) instructions += term->after_reduction == after_reduction;
    EACH (access, tile->kernel->accesses)
        instructions += ACCESS_INSTRUCTIONS * ((*access)->after_reduction == after_reduction);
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

static double job_time(const Target *target, const Share *shares, int count, int64_t tiles) {
    int64_t groups_per_unit = ceil_div(tiles, COMPUTE_UNITS);
    double time = 0;
    for (const Share *share = shares; share < shares + count; share++) {
        Work work = tile_work(&(Tile){share->kernel, target, share->box});
        time += work.busy * (double)groups_per_unit + work.waiting * (double)ceil_div(groups_per_unit, GROUPS_PER_UNIT);
    }
    return time;
}

static CostModel costs(const Target *target) {
    return (CostModel){
        .target = target, .job = job_time, .barrier = LAUNCH_TIME, .workers = COMPUTE_UNITS, .one_chunk_a_tile = true};
}

/* Finds chunks of one reduced axis, if the results alone would leave most of the device idle. */
static bool choose_chunk(const CostModel *model, Kernel *kernel, Shape *best) {
    double least = best_time_alone(model, kernel);
    *best = kernel->loops;
    for (int axis = kernel->rank; axis < kernel->loops.rank && least > 2 * LAUNCH_TIME; axis++) {
        int extent = kernel->loops.dims[axis];
        kernel->chunk.dims[axis] = (int)ceil_div(extent, min_of(extent, COMPUTE_UNITS));
        double time = 2 * (best_time_alone(model, kernel) + LAUNCH_TIME);
        if (time < least) *best = kernel->chunk;
        least = fmin(least, time);
        kernel->chunk = kernel->loops;
    }
    return !shape_equal(best, &kernel->loops);
}

static void lay_out(const Schedule *schedule) {
    EACH (tensor, schedule->tensors)
        if (!(*tensor)->layout->chosen) *(*tensor)->layout = layout_dense(&(*tensor)->shape);
}

static void arrange(Schedule *schedule, const Target *target) {
    CostModel model = costs(target);
    lay_out(schedule);
    double alone = 0;
    EACH (kernel, schedule->kernels) alone += job_time(target, &(Share){*kernel, (*kernel)->loops, NO_AXIS}, 1, 1);
    /* Sharing a step among work-groups can cost a launch for each kernel. */
    schedule->serial = alone < (double)LAUNCH_TIME * schedule->kernels.count;
    for (int k = 0, fused = schedule->kernels.count; k < fused && !schedule->serial; k++) {
        Kernel *kernel = schedule->kernels.items[k];
        Shape chunk;
        if (kernel->kind == KERNEL_REDUCE && choose_chunk(&model, kernel, &chunk))
            schedule_split_reduction(schedule, kernel, &chunk);
    }
    lay_out(schedule);
}

void gpu_lower(LoopFunction *f, const Kernel *kernel, const Target *target) {
    Arena arena = {0};
    Evaluator e = evaluator_new(&arena, f, kernel);
    Tile tile = {kernel, target, kernel_tile(kernel)};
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

const Scheduler gpu_scheduler = {.arrange = arrange, .costs = costs};
