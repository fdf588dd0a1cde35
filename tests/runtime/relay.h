/* A program with kernels in C, for testing the executor. Each tile mixes the cells of the stage before into a cell of
   its own, so the output is wrong if any tile runs twice, too early or not at all. */
#ifndef NNC_TESTS_RELAY_H
#define NNC_TESTS_RELAY_H

#include "runtime/nnc_plan.h"

enum { RELAY_STAGES = 60, RELAY_JOBS = 3, RELAY_CELLS = 48, RELAY_ARGS = 2 };

/* The entries `init`, `first` and `second`, all without inputs, and the state `cells`. */
typedef struct {
    nnc_program program;
    nnc_plan plan;
    const nnc_plan *plans[1];
    nnc_plan_entry entries[3];
    nnc_plan_stage stages[RELAY_STAGES];
    nnc_plan_job jobs[RELAY_STAGES * RELAY_JOBS];
    nnc_plan_call calls[RELAY_STAGES * RELAY_JOBS * 2];
    uint64_t args[RELAY_STAGES * RELAY_JOBS * RELAY_ARGS];
} Relay;

/* The seed picks how many jobs and tiles each stage has. */
void relay_make(Relay *relay, unsigned seed);
/* Runs both entries in turn, and returns a hash of the cells, or 0 after a failure. */
uint64_t relay_run(const Relay *relay, int threads, int steps);

#endif
