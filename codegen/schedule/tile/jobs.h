/* What the parts of `schedule_tile` share. */
#ifndef NNC_CODEGEN_JOBS_H
#define NNC_CODEGEN_JOBS_H

#include "codegen/schedule/tile/sweeps.h"

typedef struct Job Job;
typedef LIST(Job *) JobList;

struct Job {
    int stage;
    Grid grid;
    double time;    /* of its members, each at its own best tiling */
    double longest; /* of those times */
    Member slowest; /* which takes that, with its pattern for a kernel; or nothing */
    LIST(Member) members;
    Job *merged_into;
    bool is_listed;
    /* A job that runs a recurrence holds nothing else. It has either members, or the jobs of one step's stages. */
    const Recurrence *recurrence;
    JobList body;
};

/* Gives a job to each of the kernels within a recurrence, or with NULL to all of a schedule's. Returns those in the
   order of their first kernels. */
JobList form_jobs(Arena *arena, const CostModel *costs, KernelList kernels, const Recurrence *within,
                  const SweepJob **sweeps);
/* The job of all the kernels within a recurrence. Its time is that of one step. */
Job *recurrence_job(Arena *arena, const CostModel *costs, KernelList kernels, const Recurrence *recurrence);
/* With the first kernel cut along these axes. Its time is infinite if the others cannot follow. */
Job job_cut_alike(Arena *arena, const CostModel *costs, KernelList kernels, const Axes *axes);
/* The job in parts that must run one after another, if some of its kernels need much smaller tiles. */
JobList part_job(Arena *arena, const CostModel *costs, Job *job);
/* The jobs of one stage, with those joined that gain from reading a tensor together. */
JobList join_siblings(Arena *arena, const CostModel *costs, JobList jobs);

#endif
