/* Chooses where a recurrence's loop lies. If all its kernels can be cut alike, as they can along independent rows, each
   tile runs every step with no barrier. Otherwise, or if that leaves cores idle, the loop lies around stages. */
#include "codegen/schedule/tile/jobs.h"

#include "ir/support/integers.h"

/* Of one step. What it stores is read in another stage, and so as a rule by other threads. */
static double time_in_stages(Arena *arena, const CostModel *costs, JobList jobs, KernelList kernels) {
    int64_t last = 0;
    EACH (job, jobs) last = max_of(last, (*job)->stage);
    bool *has_jobs = NEW(arena, bool, last + 1);
    double time = 0;
    EACH (job, jobs) {
        time += (*job)->time + (has_jobs[(*job)->stage] ? 0 : costs->barrier);
        has_jobs[(*job)->stage] = true;
    }
    EACH (kernel, kernels) {
        const Access *store = kernel_last_store(*kernel);
        time +=
            costs->moved_byte * (double)access_elements(store, &(*kernel)->loops) * dtype_size(store->tensor->dtype);
    }
    return time;
}

/* A recurrence within counts as if each of its kernels ran once, on both sides of the choice. */
Job *recurrence_job(Arena *arena, const CostModel *costs, KernelList kernels, const Recurrence *recurrence) {
    Job best = {.body = form_jobs(arena, costs, kernels, recurrence, NULL)};
    best.time = time_in_stages(arena, costs, best.body, kernels);
    Options options = kernel_options(arena, costs, kernels.items[0]);
    EACH (option, options) {
        Job job = job_cut_alike(arena, costs, kernels, &option->axes);
        if (job.time < best.time) best = job;
    }
    best.recurrence = recurrence;
    return arena_copy(arena, &best, sizeof best);
}
