/* Chooses the size of each job's tiles, and writes the stages down as a tree. */
#include "codegen/schedule/tile/jobs.h"

#include "ir/support/integers.h"

enum { BARRIERS_OF_SMALL_JOBS = 4 }; /* their worth, that one thread takes in one go */

typedef struct {
    Schedule *schedule;
    const CostModel *costs;
    CutWithinTile *cut_within;
    Tree *sequence;           /* of stages: the root, or steps */
    const Recurrence *within; /* whose steps those are */
    Tree *stage;
    Tree *small_jobs; /* a job of the stage that takes in those not worth handing to another thread, or NULL */
    double small_time;
} Writer;

static void add_members(const Writer *w, Tree *body, const Job *job) {
    Arena *arena = w->schedule->arena;
    const Recurrence *open = w->within;
    EACH (member, job->members) {
        Kernel *kernel = member->kernel;
        for (; !recurrence_holds(open, kernel->recurrence); open = open->outer) body = body->parent;
        while (open != kernel->recurrence) {
            open = recurrence_toward(open, kernel->recurrence);
            body = tree_add(arena, body, TREE_STEPS, open->steps);
        }
        if (w->cut_within) w->cut_within(w->schedule, kernel, w->costs->target);
        tree_add_kernel(arena, body, kernel);
    }
}

static Tree *sequence_for(Writer *w, double time) {
    if (time >= w->costs->barrier || w->costs->has_idle_workers)
        return tree_add(w->schedule->arena, w->stage, TREE_SEQUENCE, 1);
    if (!w->small_jobs || w->small_time > BARRIERS_OF_SMALL_JOBS * w->costs->barrier) {
        w->small_jobs = tree_add(w->schedule->arena, w->stage, TREE_SEQUENCE, 1);
        w->small_time = 0;
    }
    w->small_time += time;
    return w->small_jobs;
}

static void add_job(Writer *w, const Job *job) {
    Arena *arena = w->schedule->arena;
    Tiling tiling = best_tiling(w->costs, &job->grid, job->members.items, job->members.count);
    Tree *body = w->stage;
    EACH (member, job->members) member->kernel->turn = tiling_turn(&job->grid, &tiling);
    for (int loop = 0; loop < job->grid.count; loop++) {
        int rounds = tiling_rounds(&job->grid, &tiling, loop);
        if (rounds == 1) continue;
        body = tree_add(arena, body, TREE_PARALLEL, rounds);
        EACH (member, job->members) {
            Cut cut = {TREE_PARALLEL, member->axes.at[loop], tiling_size(&job->grid, &tiling, member, loop)};
            PUSH(arena, member->kernel->cuts, cut);
            if (job->grid.loops[loop].spreading != CANNOT_SPREAD &&
                cut.size % member->kernel->shrinkage.steps[cut.axis] == 0)
                member->kernel->spread |= axis_set(cut.axis);
        }
    }
    double time = tiling.time * (job->recurrence ? job->recurrence->steps : 1);
    add_members(w, body == w->stage ? sequence_for(w, time) : body, job);
}

static bool is_exchange(const Job *job) {
    return !job->recurrence && job->members.items[0].kernel->kind == KERNEL_EXCHANGE;
}

static bool is_one_tile(const Tree *stage) {
    return stage->kind == TREE_FORK && stage->children.count == 1 && stage->children.items[0]->kind == TREE_SEQUENCE;
}

/* One thread needs no barrier between its own stages. */
static void join_last_stages(Arena *arena, Tree *sequence) {
    if (sequence->children.count < 2) return;
    Tree **last = &sequence->children.items[sequence->children.count - 1];
    if (!is_one_tile(last[-1]) || !is_one_tile(*last)) return;
    Tree *job = last[-1]->children.items[0];
    EACH (child, (*last)->children.items[0]->children) {
        (*child)->parent = job;
        PUSH(arena, job->children, *child);
    }
    sequence->children.count--;
}

static void add_stages(Writer *w, JobList jobs);

/* Exchanges, and steps around stages, come when the other jobs of their stage have ended. */
static void add_stage(Writer *w, JobList jobs) {
    Arena *arena = w->schedule->arena;
    w->stage = w->small_jobs = NULL;
    EACH (job, jobs) {
        if (is_exchange(*job) || (*job)->body.count) continue;
        if (!w->stage) w->stage = tree_add(arena, w->sequence, TREE_FORK, 1);
        add_job(w, *job);
    }
    join_last_stages(arena, w->sequence);
    EACH (job, jobs) {
        if (is_exchange(*job)) tree_add_kernel(arena, w->sequence, (*job)->members.items[0].kernel);
        if (!(*job)->body.count) continue;
        Writer inner = *w;
        inner.within = (*job)->recurrence;
        inner.sequence = tree_add(arena, w->sequence, TREE_STEPS, inner.within->steps);
        add_stages(&inner, (*job)->body);
    }
}

/* A job in parts takes a stage for each. */
static void add_in_parts(Writer *w, Arena *arena, JobList jobs) {
    LIST(JobList) stages = {0};
    EACH (job, jobs) {
        JobList parts = part_job(arena, w->costs, *job);
        while (stages.count < parts.count) PUSH(arena, stages, (JobList){0});
        for (int s = 0; s < parts.count; s++) PUSH(arena, stages.items[s], parts.items[s]);
    }
    EACH (stage, stages) add_stage(w, *stage);
}

static void add_stages(Writer *w, JobList jobs) {
    Arena arena = {0};
    int count = 0;
    EACH (job, jobs) count = (int)max_of(count, (*job)->stage + 1);
    JobList *stages = NEW(&arena, JobList, count);
    EACH (job, jobs) PUSH(&arena, stages[(*job)->stage], *job);
    for (int s = 0; s < count; s++) add_in_parts(w, &arena, join_siblings(&arena, w->costs, stages[s]));
    arena_free(&arena);
}

static JobList all_jobs(Arena *arena, Schedule *schedule, const CostModel *costs) {
    const SweepJob **sweeps = gather_sweeps(arena, schedule, costs);
    bool is_one_job = schedule->serial && schedule->kernels.count;
    EACH (kernel, schedule->kernels) is_one_job &= (*kernel)->kind != KERNEL_EXCHANGE; /* it parts stages */
    if (!is_one_job) return form_jobs(arena, costs, schedule->kernels, NULL, sweeps);
    JobList jobs = {0};
    Job *only = NEW(arena, Job, 1);
    EACH (kernel, schedule->kernels) PUSH(arena, only->members, (Member){*kernel});
    PUSH(arena, jobs, only);
    return jobs;
}

/* Each tile, in each step, stores its peak in a place of its own, so their number is known only now. */
static void count_peaks(Kernel *measure) {
    Access *load = measure->accesses.items[0];
    int count = 0;
    EACH (peak, load->after) {
        (*peak)->at[0].offset = count;
        count += kernel_tiles((*peak)->kernel) * (int)recurrence_rounds((*peak)->kernel->recurrence);
    }
    measure->chunk = measure->loops = load->tensor->shape = (Shape){1, {count}};
    *load->tensor->layout = layout_dense(&measure->loops);
}

void schedule_tile(Schedule *schedule, const CostModel *costs, CutWithinTile *cut_within) {
    Arena arena = {0};
    schedule->root = tree_add(schedule->arena, NULL, TREE_SEQUENCE, 1);
    add_stages(&(Writer){schedule, costs, cut_within, schedule->root}, all_jobs(&arena, schedule, costs));
    EACH (kernel, schedule->kernels)
        if (reads_peaks(*kernel)) count_peaks(*kernel);
    arena_free(&arena);
}
