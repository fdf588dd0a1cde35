/* What the two halves of `schedule_form_stages` share. */
#ifndef NNC_IR_STAGES_H
#define NNC_IR_STAGES_H

#include "codegen/schedule/tree/schedule.h"

/* Where a kernel runs. Following `job` from kernel to kernel ends at the one that stands for its job. */
typedef struct {
    int stage, job;
} Slot;

int job_of(Slot *slots, int kernel);

/* The kernels' common axis falls into `parts` equal parts, of which a tile takes `tile`. */
typedef struct {
    int parts, tile;
    double cost;
} Cut;

Cut best_cut(const CostModel *costs, Kernel *const *kernels, const int *axes, int count);

/* Fills the schedule's stages, and sizes the tiles of each job. */
void gather_jobs(Schedule *schedule, const CostModel *costs, Slot *slots);

#endif
