/* A product wants large tiles. If its results overflow the cache, each pass over them that follows it in the tile comes
   from memory, as the six of a vocabulary's cross-entropy would. Such passes get a job of their own, in small tiles. */
#include "codegen/schedule/tile/jobs.h"

#include "codegen/schedule/tree/access.h"

#include <math.h>

enum { MOST_PASSES = 16 };
static const double CLEARLY_BETTER = 0.8;
static const double FAR_TOO_LARGE = 3; /* caches; below that, more is lost by what can then no longer stay in scratch */

typedef struct {
    Arena *arena;
    const CostModel *costs;
    const Job *job;
    Tiling tiling;
} Parter;

static bool overflows(const Parter *p, const Member *member) {
    Shape box = tiling_box(&p->job->grid, &p->tiling, member);
    EACH (access, member->kernel->accesses)
        if ((double)access_elements(*access, &box) * tensor_element_bytes((*access)->tensor) >
            FAR_TOO_LARGE * p->costs->cached_bytes)
            return true;
    return false;
}

static double time_where_they_are(const Parter *p, const Member *first, int count) {
    Grid grid = p->job->grid;
    for (int loop = 0; loop < grid.count; loop++)
        grid.loops[loop].least = grid.loops[loop].most = p->tiling.sizes[loop];
    return best_tiling(p->costs, &grid, first, count).time;
}

/* Along the job's axes, or those and another. */
static Job best_apart(const Parter *p, const Member *first, int count) {
    KernelList kernels = {0};
    for (int k = 0; k < count; k++) PUSH(p->arena, kernels, first[k].kernel);
    Job best = job_cut_alike(p->arena, p->costs, kernels, &first->axes);
    for (int axis = 0; axis < first->kernel->rank && first->axes.count < MAX_CHOSEN_LOOPS; axis++) {
        Member finer = *first;
        finer.axes.at[finer.axes.count++] = axis;
        if (!can_cut(p->costs, &finer)) continue;
        Job job = job_cut_alike(p->arena, p->costs, kernels, &finer.axes);
        if (job.time < best.time) best = job;
    }
    return best;
}

/* The passes from `first` on that gain most by it, or a job without members. */
static Job passes_apart(const Parter *p, const Member *first) {
    const Member *end = p->job->members.items + p->job->members.count;
    Job best = {0};
    double most = 2 * p->costs->barrier;
    for (const Member *last = first; last < end && last - first < MOST_PASSES && !kernel_is_contraction(last->kernel);
         last++) {
        if (last == first || !overflows(p, last)) continue;
        int count = (int)(last - first + 1);
        Job job = best_apart(p, first, count);
        double gain = CLEARLY_BETTER * time_where_they_are(p, first, count) - job.time;
        if (gain <= most) continue;
        most = gain;
        best = job;
    }
    return best;
}

/* A sweep's strips must stay in one tile. */
static bool may_part(const CostModel *costs, const Job *job) {
    bool may = !job->recurrence && job->members.count > 2 && costs->cached_bytes < INFINITY;
    EACH (member, job->members) may &= !kernel_strips(member->kernel);
    return may;
}

JobList part_job(Arena *arena, const CostModel *costs, Job *job) {
    JobList parts = {0};
    if (!may_part(costs, job)) {
        PUSH(arena, parts, job);
        return parts;
    }
    Parter p = {arena, costs, job, best_tiling(costs, &job->grid, job->members.items, job->members.count)};
    Job *rest = NULL;
    for (int k = 0; k < job->members.count;) {
        const Member *member = &job->members.items[k];
        bool follows_a_product = k && kernel_is_contraction(member[-1].kernel);
        Job passes = follows_a_product && overflows(&p, member) ? passes_apart(&p, member) : (Job){0};
        if (passes.members.count) {
            PUSH(arena, parts, arena_copy(arena, &passes, sizeof passes));
            rest = NULL;
            k += passes.members.count;
            continue;
        }
        if (!rest) PUSH(arena, parts, rest = arena_copy(arena, &(Job){.grid = job->grid}, sizeof(Job)));
        PUSH(arena, rest->members, *member);
        k++;
    }
    return parts;
}
