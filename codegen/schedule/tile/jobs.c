/* Chooses the axes along which each kernel is cut, and from those its stage and its job.

   A kernel that reads only what the same tile of its producers wrote follows them in their job; any other waits for
   the next stage. A source, which is a map that depends on nothing, delays nobody. It is placed last: in the job of its
   first readers if it fits there, and otherwise in the stage before theirs. A recurrence is placed whole, in the stage
   after all that it needs. */
#include "codegen/schedule/tile/jobs.h"

#include "codegen/schedule/tree/pattern.h"
#include "codegen/schedule/tree/steps.h"
#include "ir/support/integers.h"

#include <limits.h>
#include <math.h>

enum { FIRST_STAGE = 1 }; /* stage 0 is for sources */
enum { LONG_JOB_BARRIERS = 2000 };
static const double BARRIERS_TO_GET_AHEAD = 1.5; /* the work in which a host gets ahead of its device */
static const double LATER_AXIS = 1.05;           /* the first axis is the likeliest to suit the kernels that follow */
static const double WARM_SHARE = 1; /* of moving it, that is saved by reading data in the tile that wrote it */

typedef struct {
    const Access *earlier, *later;
} Dependence;

typedef struct {
    Job *job; /* NULL until it is placed */
    Axes axes;
    bool is_listed; /* among its job's members */
    LIST(Dependence) dependents;
    int deadline; /* 0, or the last stage in which it delays nothing */
} Place;

typedef struct {
    Arena *arena;
    const CostModel *costs;
    KernelList kernels; /* numbered in a row */
    const Recurrence *within;
    Place *places;           /* one for each, and one more for all other kernels */
    const SweepJob **sweeps; /* NULL, or of each of the schedule's kernels */
    Patterns patterns;
    LIST(Options) options; /* of each pattern */
    Table time_numbers;
    LIST(double) times;
    JobList joined; /* the jobs that the kernel last considered would join */
} Placer;

typedef struct {
    Axes axes;
    int stage;
    Grid grid;
    double time, cost;
} Choice;

static bool is_placed_here(const Placer *p, const Kernel *kernel) {
    return recurrence_holds(p->within, kernel->recurrence);
}

static Place *place_of(const Placer *p, const Kernel *kernel) {
    return &p->places[is_placed_here(p, kernel) ? kernel->id - p->kernels.items[0]->id : p->kernels.count];
}

static Job *job_of(const Placer *p, const Kernel *kernel) {
    Place *place = place_of(p, kernel);
    while (place->job && place->job->merged_into) {
        Job *next = place->job->merged_into;
        if (next->merged_into) place->job->merged_into = next->merged_into;
        place->job = next;
    }
    return place->job;
}

static const SweepJob *sweep_of(const Placer *p, const Kernel *kernel) {
    return p->sweeps ? p->sweeps[kernel->id] : NULL;
}

static bool is_source(const Placer *p, const Kernel *kernel) {
    EACH (access, kernel->accesses)
        if ((*access)->after.count) return false;
    return kernel->kind == KERNEL_MAP && !kernel->recurrence && !sweep_of(p, kernel);
}

static Options options_of(Placer *p, Kernel *pattern) {
    if (pattern->id == p->options.count) {
        Options options = kernel_options(p->arena, p->costs, pattern);
        PUSH(p->arena, p->options, options);
    }
    return p->options.items[pattern->id];
}

static double time_within(Placer *p, Kernel *pattern, const Axes *axes, const Grid *grid) {
    struct {
        int pattern;
        Axes axes;
        Grid grid;
    } key = {pattern->id, *axes, *grid};
    int *number = table_at(p->arena, &p->time_numbers, &key, sizeof key);
    if (*number < 0) *number = PUSH(p->arena, p->times, best_tiling(p->costs, grid, &(Member){pattern, *axes}, 1).time);
    return p->times.items[*number];
}

/* How many times as long work takes in this grid as if it were shared out evenly. */
static double imbalance(const Placer *p, const Grid *grid) {
    int64_t tiles = grid_most_tiles(grid);
    double stalling = tiles <= p->costs->workers ? p->costs->lone_stalls : 0;
    return (double)round_up(tiles, p->costs->workers) / (double)tiles * (1 + stalling);
}

/* The time that a job loses in a coarser grid. A short one is better off with few tiles, which can shrink with the
   rows, so only a long one counts the wait for its last. */
static double coarsening_time(Placer *p, const Job *job, const Grid *grid) {
    double lost = fmax(imbalance(p, grid) / imbalance(p, &job->grid) - 1, 0);
    double share = 1 / (double)grid_most_tiles(grid) - 1 / (double)grid_most_tiles(&job->grid);
    if (job->time > LONG_JOB_BARRIERS * p->costs->barrier) lost += p->costs->straggling * p->costs->workers * share;
    if (!job->slowest.kernel || p->costs->has_idle_workers) return job->time * lost;
    /* The sizes that are left may cut its vectors in two. */
    return fmax(job->time * lost, time_within(p, job->slowest.kernel, &job->slowest.axes, grid) - job->longest);
}

/* A weight that every tile reads must be taken back from the other cores when it is assigned, once for all readers. */
static double share_of_taking_back(const Access *load, const Axes *axes) {
    bool is_shared = false;
    for (int loop = 0; loop < axes->count; loop++) is_shared |= !access_uses_axis(load, axes->at[loop]);
    if (!is_shared || load->tensor->storage != STORAGE_VARIABLE || load->index != NO_TERM) return 0;
    const AccessList *uses = &load->tensor->accesses;
    return access_stores(uses->items[uses->count - 1]) ? 1.0 / (double)max_of(uses->count - 2, 1) : 0;
}

/* The share of what an access touches that comes from other threads. A source's moves once for all its readers. */
static double share_moved(const Placer *p, const Access *access, const Axes *axes) {
    double moved = kernel_is_contraction(access->kernel) ? share_of_taking_back(access, axes) : 0;
    EACH (earlier, access->after) {
        const Place *place = place_of(p, (*earlier)->kernel);
        Axes found;
        if (!is_placed_here(p, (*earlier)->kernel)) continue;
        if (place->job ? !tiles_agree(*earlier, &place->axes, access, axes)
                       : place->dependents.count > 1 || !matching_axes(p->costs, *earlier, access, axes, &found))
            moved += 1.0 / access->after.count / (place->job ? 1 : place->dependents.count);
    }
    return moved;
}

/* Whether a reader also needs a kernel that comes after this producer, as the guard's verdict does. */
static bool waits_anyway(const Placer *p, const Dependence *d) {
    EACH (access, d->later->kernel->accesses)
        EACH (earlier, (*access)->after)
            if ((*earlier)->kernel->id > d->earlier->kernel->id && !is_source(p, (*earlier)->kernel)) return true;
    return d->earlier->is_peak;
}

/* The share of a store's readers that have no axes to follow these with. */
static double share_stranded(const Placer *p, const Access *store, const Axes *axes) {
    int readers = 0, stranded = 0;
    EACH (d, place_of(p, store->kernel)->dependents) {
        Axes found;
        if (d->earlier != store || (p->costs->has_idle_workers && waits_anyway(p, d))) continue;
        readers++;
        stranded += !matching_axes(p->costs, d->later, store, axes, &found);
    }
    return readers ? (double)stranded / readers : 0;
}

static double bytes_of(const Access *access) {
    return (double)access_elements(access, &access->kernel->loops) * dtype_size(access->tensor->dtype);
}

/* Of ending a stage whose work takes so long. */
static double barrier_after(const Placer *p, double time) {
    return p->costs->barrier * (time > BARRIERS_TO_GET_AHEAD * p->costs->barrier ? 1 - p->costs->queued_share : 1);
}

static double moving_cost(const Placer *p, const Access *access, const Axes *axes, double barrier) {
    double share = access_stores(access) ? share_stranded(p, access, axes) : 0;
    return share * barrier + (share + share_moved(p, access, axes)) * p->costs->moved_byte * bytes_of(access);
}

static int latest_stage(const Placer *p, const Kernel *kernel) {
    int latest = FIRST_STAGE;
    EACH (access, kernel->accesses)
        EACH (earlier, (*access)->after) {
            const Job *job = job_of(p, (*earlier)->kernel);
            if (job) latest = (int)max_of(latest, job->stage);
        }
    return latest;
}

/* Lists the producers' jobs in this stage, and narrows the grid to theirs. False if the kernel cannot join them. */
static bool can_follow(Placer *p, const Kernel *kernel, Choice *choice) {
    p->joined.count = 0;
    EACH (access, kernel->accesses)
        EACH (earlier, (*access)->after) {
            Job *job = job_of(p, (*earlier)->kernel);
            if (!job || job->stage != choice->stage) continue;
            if (job->recurrence ||
                !tiles_agree(*earlier, &place_of(p, (*earlier)->kernel)->axes, *access, &choice->axes) ||
                !grid_narrow(&choice->grid, &job->grid))
                return false;
            bool listed = false;
            for (int j = p->joined.count - 1; j >= 0 && !listed; j--) listed = p->joined.items[j] == job;
            if (!listed) PUSH(p->arena, p->joined, job);
        }
    return true;
}

static double bytes_from_joined(const Placer *p, const Kernel *kernel, int stage) {
    double bytes = 0;
    EACH (access, kernel->accesses) {
        const Job *job = (*access)->after.count ? job_of(p, (*access)->after.items[0]->kernel) : NULL;
        if (job && job->stage == stage) bytes += bytes_of(*access);
    }
    return bytes;
}

/* The time that is lost when the joined jobs run one after another, and no longer side by side. */
static double queueing_time(const Placer *p) {
    double all = 0, longest = 0;
    EACH (job, p->joined) {
        all += (*job)->time;
        longest = fmax(longest, (*job)->time);
    }
    return all - longest;
}

static double longest_producer(const Placer *p, const Kernel *kernel, int stage) {
    double longest = 0;
    EACH (access, kernel->accesses)
        EACH (earlier, (*access)->after) {
            const Job *job = job_of(p, (*earlier)->kernel);
            if (job && job->stage == stage) longest = fmax(longest, job->longest);
        }
    return longest;
}

static Choice consider(Placer *p, Kernel *kernel, Kernel *pattern, const Axes *axes, int latest) {
    Choice alone = {*axes, latest + 1, grid_of(p->costs, &(Member){kernel, *axes})};
    alone.time = time_within(p, pattern, axes, &alone.grid);
    EACH (access, kernel->accesses) alone.cost += moving_cost(p, *access, axes, barrier_after(p, alone.time));
    Choice following = alone;
    following.stage = latest;
    bool can_wait = alone.stage <= place_of(p, kernel)->deadline;
    alone.cost += alone.time + (can_wait ? 0 : barrier_after(p, fmax(alone.time, longest_producer(p, kernel, latest))));
    if (!can_follow(p, kernel, &following) || (can_wait && p->joined.count)) return alone;

    alone.cost += p->costs->moved_byte * WARM_SHARE * bytes_from_joined(p, kernel, latest);
    following.time = time_within(p, pattern, axes, &following.grid);
    following.cost += following.time + (p->costs->has_idle_workers ? queueing_time(p) : 0);
    EACH (job, p->joined) following.cost += coarsening_time(p, *job, &following.grid);
    return following.cost <= alone.cost ? following : alone;
}

/* Among the kernel's own options, and the axes of its latest producers. */
static Choice choose(Placer *p, Kernel *kernel) {
    Kernel *pattern = pattern_of(&p->patterns, kernel);
    Options options = options_of(p, pattern);
    int latest = latest_stage(p, kernel);
    Choice best = {.cost = INFINITY};
    EACH (access, kernel->accesses) {
        if (!(*access)->after.count) continue;
        const Access *earlier = (*access)->after.items[0];
        const Place *place = place_of(p, earlier->kernel);
        Axes axes;
        if (!place->job || !matching_axes(p->costs, *access, earlier, &place->axes, &axes)) continue;
        Choice choice = consider(p, kernel, pattern, &axes, latest);
        if (choice.cost < best.cost) best = choice;
    }
    EACH (option, options) {
        bool is_first = !option->axes.count || option->axes.at[0] == (split_axes(kernel) ? kernel->rank : 0);
        double handicap = is_first ? 1 : LATER_AXIS;
        if (best.stage && option->time * handicap >= best.cost) continue;
        Choice choice = consider(p, kernel, pattern, &option->axes, latest);
        choice.cost *= handicap;
        if (!best.stage || choice.cost < best.cost) best = choice;
    }
    return best;
}

static void settle(Placer *p, const Kernel *kernel, const Choice *choice) {
    Job *job = NEW(p->arena, Job, 1);
    *job = (Job){.stage = choice->stage, .grid = choice->grid, .time = choice->time, .longest = choice->time};
    place_of(p, kernel)->job = job;
    place_of(p, kernel)->axes = choice->axes;
}

/* A sweep starts a job of its own, once all that its kernels need is there. */
static void place_sweep(Placer *p, const SweepJob *sweep) {
    Job *job = NEW(p->arena, Job, 1);
    job->grid = sweep->grid;
    job->time = best_tiling(p->costs, &sweep->grid, sweep->members.items, sweep->members.count).time;
    EACH (member, sweep->members) place_of(p, member->kernel)->job = NULL; /* of a first placing */
    EACH (member, sweep->members) job->stage = (int)max_of(job->stage, latest_stage(p, member->kernel) + 1);
    EACH (member, sweep->members) {
        place_of(p, member->kernel)->job = job;
        place_of(p, member->kernel)->axes = member->axes;
    }
}

static void place_kernel(Placer *p, Kernel *kernel) {
    if (sweep_of(p, kernel)) {
        if (kernel == sweep_of(p, kernel)->members.items[0].kernel) place_sweep(p, sweep_of(p, kernel));
        return;
    }
    Choice choice = choose(p, kernel);
    can_follow(p, kernel, &choice);
    settle(p, kernel, &choice);
    Job *job = job_of(p, kernel);
    job->slowest = (Member){pattern_of(&p->patterns, kernel), choice.axes};
    EACH (joined, p->joined) {
        job->time += (*joined)->time;
        if ((*joined)->longest > job->longest) job->slowest = (*joined)->slowest;
        job->longest = fmax(job->longest, (*joined)->longest);
        (*joined)->merged_into = job;
    }
}

/* Returns how many kernels it has. */
static int place_recurrence(Placer *p, const Kernel *first, const Recurrence *recurrence) {
    KernelList kernels = recurrence_kernels(p->kernels, first, recurrence);
    Job *job = job_of(p, first);
    if (!job) job = recurrence_job(p->arena, p->costs, kernels, recurrence);
    job->stage = 0;
    int latest = 0;
    EACH (kernel, kernels) latest = (int)max_of(latest, latest_stage(p, *kernel));
    job->stage = latest + 1;
    EACH (kernel, kernels) place_of(p, *kernel)->job = job;
    EACH (member, job->members) place_of(p, member->kernel)->axes = member->axes;
    return kernels.count;
}

static void place_all_but_sources(Placer *p) {
    for (int k = 0; k < p->kernels.count;) {
        Kernel *kernel = p->kernels.items[k];
        const Recurrence *inner = recurrence_toward(p->within, kernel->recurrence);
        if (!inner && !is_source(p, kernel)) place_kernel(p, kernel);
        k += inner ? place_recurrence(p, kernel, inner) : 1;
    }
}

/* Whether a source can run inside the job of one of its dependents, with no loss to either. */
static bool can_adopt(const Placer *p, Kernel *source, const Dependence *first, Choice *choice) {
    const Job *job = job_of(p, first->later->kernel);
    const Axes *wanted = &place_of(p, first->later->kernel)->axes;
    if (job->recurrence || (choice->axes.count && !wanted->count)) return false;
    if (!matching_axes(p->costs, first->earlier, first->later, wanted, &choice->axes)) return false;
    EACH (d, place_of(p, source)->dependents) {
        const Job *other = job_of(p, d->later->kernel);
        if (other->stage == job->stage &&
            (other != job || !tiles_agree(d->earlier, &choice->axes, d->later, &place_of(p, d->later->kernel)->axes)))
            return false;
    }
    choice->grid = grid_of(p->costs, &(Member){source, choice->axes});
    return grid_narrow(&choice->grid, &job->grid) && imbalance(p, &choice->grid) <= imbalance(p, &job->grid);
}

static void place_source(Placer *p, Kernel *source) {
    Place *place = place_of(p, source);
    const Dependence *first = place->dependents.items;
    EACH (d, place->dependents)
        if (job_of(p, d->later->kernel)->stage < job_of(p, first->later->kernel)->stage) first = d;
    Choice own = choose(p, source), adopted = own;
    Job *job = first ? job_of(p, first->later->kernel) : NULL;
    if (job && can_adopt(p, source, first, &adopted)) {
        job->grid = adopted.grid;
        place->job = job;
        place->axes = adopted.axes;
        return;
    }
    own.stage = job ? job->stage - 1 : FIRST_STAGE;
    settle(p, source, &own);
}

/* A first placing shows which stages there will be in any case. Waiting for one of those is then free. */
static void place_again(Placer *p) {
    int last = FIRST_STAGE;
    EACH (kernel, p->kernels)
        if (!is_source(p, *kernel)) last = (int)max_of(last, job_of(p, *kernel)->stage);
    EACH (kernel, p->kernels) {
        Place *place = place_of(p, *kernel);
        if (is_source(p, *kernel)) continue;
        place->deadline = last;
        EACH (d, place->dependents)
            place->deadline = (int)min_of(place->deadline, job_of(p, d->later->kernel)->stage - 1);
    }
    place_all_but_sources(p);
}

static void place_all(Placer *p) {
    EACH (kernel, p->kernels)
        EACH (access, (*kernel)->accesses)
            EACH (earlier, (*access)->after)
                PUSH(p->arena, place_of(p, (*earlier)->kernel)->dependents, (Dependence){*earlier, *access});
    place_all_but_sources(p);
    if (p->costs->has_idle_workers) place_again(p);
    EACH (kernel, p->kernels)
        if (is_source(p, *kernel)) place_source(p, *kernel);
}

/* A source comes just before the first of its job's kernels that needs it, which then finds its results in the cache.
 */
static void enlist(Placer *p, Kernel *kernel, JobList *jobs) {
    Place *place = place_of(p, kernel);
    Job *job = job_of(p, kernel);
    if (place->is_listed || !job) return;
    place->is_listed = true;
    EACH (access, kernel->accesses)
        EACH (earlier, (*access)->after) enlist(p, (*earlier)->kernel, jobs);
    if (!job->is_listed) PUSH(p->arena, *jobs, job);
    job->is_listed = true;
    if (!job->recurrence) PUSH(p->arena, job->members, (Member){kernel, place->axes});
}

JobList form_jobs(Arena *arena, const CostModel *costs, KernelList kernels, const Recurrence *within,
                  const SweepJob **sweeps) {
    Placer p = {arena, costs, kernels, within, NEW(arena, Place, kernels.count + 1), sweeps, .patterns.arena = arena};
    place_all(&p);
    JobList jobs = {0};
    EACH (kernel, kernels)
        if (!is_source(&p, *kernel) || !place_of(&p, *kernel)->dependents.count) enlist(&p, *kernel, &jobs);
    return jobs;
}
