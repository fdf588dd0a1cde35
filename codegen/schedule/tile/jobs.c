/* Gathers placed kernels into jobs, and chooses the size of each job's tiles. */
#include "codegen/schedule/tile/stages.h"

#include "ir/support/integers.h"

#include <math.h>

int job_of(Slot *slots, int kernel) {
    while (slots[kernel].job != kernel) kernel = slots[kernel].job = slots[slots[kernel].job].job;
    return kernel;
}

Cut best_cut(const CostModel *costs, Kernel *const *kernels, const int *axes, int count) {
    static const int MULTIPLES[] = {64, 16, 1}; /* whole panels, whole vectors, or any rows */
    Cut best = {extent_of(&kernels[0]->loops, axes[0]), 1, INFINITY};
    for (int k = 1; k < count; k++) best.parts = (int)gcd_of(best.parts, extent_of(&kernels[k]->loops, axes[k]));
    int tried[3] = {0};
    for (int64_t tiles = 1; tiles < 2 * (int64_t)best.parts; tiles *= 2)
        for (int m = 0; m < 3; m++) {
            int tile = (int)min_of(round_up(ceil_div(best.parts, tiles), MULTIPLES[m]), best.parts);
            if (tile == tried[0] || tile == tried[1] || tile == tried[2]) continue;
            tried[m] = tile;
            double cost = 0;
            for (int k = 0; k < count; k++)
                cost += costs->kernel(costs->target, kernels[k], axes[k],
                                      extent_of(&kernels[k]->loops, axes[k]) / best.parts * tile);
            if (cost < best.cost) best = (Cut){best.parts, tile, cost};
        }
    return best;
}

static void count_partials(Kernel *kernel) {
    Tensor *partials = kernel_last_store(kernel)->tensor;
    partials->shape.dims[0] = kernel->combine->loops.dims[kernel->rank] = kernel->tiles;
    *partials->layout = layout_new(&partials->shape, partials->layout->inner, 0, partials->layout->row_align);
}

/* Returns the job's cost. */
static double cut_job(Arena *arena, const CostModel *costs, Job *job) {
    int *axes = NEW(arena, int, job->kernels.count);
    for (int k = 0; k < job->kernels.count; k++) axes[k] = job->kernels.items[k]->tile_axis;
    Cut cut = best_cut(costs, job->kernels.items, axes, job->kernels.count);
    job->tiles = (int)ceil_div(cut.parts, cut.tile);
    EACH (member, job->kernels) {
        Kernel *kernel = *member;
        kernel->tiles = job->tiles;
        if (job->tiles == 1) kernel->tile_axis = NO_AXIS;
        else kernel->tile = extent_of(&kernel->loops, kernel->tile_axis) / cut.parts * cut.tile;
        if (kernel->combine) count_partials(kernel);
    }
    return cut.cost;
}

static void append_kernels(Arena *arena, Job *job, const Job *more) {
    EACH (kernel, more->kernels) PUSH(arena, job->kernels, *kernel);
}

/* Jobs too small to be worth handing to another thread become one. */
static Stage cut_stage(Arena *arena, const CostModel *costs, const Stage *uncut) {
    Stage stage = {.exchange = uncut->exchange};
    int small = -1;
    EACH (job, uncut->jobs) {
        bool is_small = cut_job(arena, costs, job) < costs->barrier && job->tiles == 1;
        if (is_small && small >= 0) {
            append_kernels(arena, &stage.jobs.items[small], job);
            continue;
        }
        int number = PUSH(arena, stage.jobs, *job);
        if (is_small) small = number;
    }
    return stage;
}

static bool is_one_tile(const Stage *stage) { return stage->jobs.count == 1 && stage->jobs.items[0].tiles == 1; }

/* Returns the stages, some of them empty. */
static Stage *group_kernels(const Schedule *schedule, Slot *slots, int stage_count) {
    Arena *arena = schedule->arena;
    Stage *stages = NEW(arena, Stage, stage_count);
    Job **jobs = NEW(arena, Job *, schedule->kernels.count);
    EACH (kernel, schedule->kernels) {
        if ((*kernel)->kind == KERNEL_EXCHANGE) {
            stages[slots[(*kernel)->id].stage + 1].exchange = *kernel; /* the stage of its first readers */
            continue;
        }
        Job **job = &jobs[job_of(slots, (*kernel)->id)];
        if (!*job) *job = NEW(arena, Job, 1);
        PUSH(arena, (*job)->kernels, *kernel);
    }
    for (int k = 0; k < schedule->kernels.count; k++)
        if (jobs[k]) PUSH(arena, stages[slots[k].stage].jobs, *jobs[k]);
    return stages;
}

void gather_jobs(Schedule *schedule, const CostModel *costs, Slot *slots) {
    Arena *arena = schedule->arena;
    int count = 0;
    for (int k = 0; k < schedule->kernels.count; k++) count = (int)max_of(count, slots[k].stage + 2);
    const Stage *uncut = group_kernels(schedule, slots, count);
    for (int s = 0; s < count; s++) {
        if (!uncut[s].jobs.count && !uncut[s].exchange) continue;
        Stage stage = cut_stage(arena, costs, &uncut[s]);
        Stage *last = schedule->stages.count ? &schedule->stages.items[schedule->stages.count - 1] : NULL;
        if (last && !stage.exchange && is_one_tile(last) && is_one_tile(&stage))
            append_kernels(arena, last->jobs.items, stage.jobs.items);
        else PUSH(arena, schedule->stages, stage);
    }
}
