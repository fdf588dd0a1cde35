/* One build of a model under `nnc tune`, and what it showed. */
#ifndef NNC_CLI_TUNE_TRIAL_H
#define NNC_CLI_TUNE_TRIAL_H

#include "frontend/cli/rows.h"
#include "ir/support/digest.h"

/* The kernels that have one tuning key. */
typedef struct {
    uint32_t key;
    int candidates;
    double seconds; /* of the launches that hold them */
} Timed;

typedef struct {
    Digest bits;    /* of the model's state and outputs after one step */
    double seconds; /* of a step's launches */
    LIST(Timed) kernels;
} TuningTrial;

/* Opens the task's model with this tuning, runs the sample, and closes the model. Every trial of a task lists the same
   kernels in the same order. */
bool run_trial(Task *task, const Rows *rows, void *const *sample, const Tuning *tuning, TuningTrial *trial,
               Error *error);

#endif
