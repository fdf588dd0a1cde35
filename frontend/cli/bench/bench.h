/* The parts of `nnc bench`. */
#ifndef NNC_CLI_BENCH_BENCH_H
#define NNC_CLI_BENCH_BENCH_H

#include "frontend/cli/calls.h"
#include "frontend/cli/rows.h"

#include <jansson.h>

enum { BENCH_BATCHES = 64 };

typedef struct {
    Task *task;
    Rows rows;
    void **samples[BENCH_BATCHES];
    int64_t steps; /* made so far */
    Calls calls;
    double step_seconds;
} Bench;

/* Makes `count` steps. Unless `call_seconds` is NULL, it adds up the time in each of the plan's calls. */
bool bench_steps(Bench *bench, int64_t count, double *call_seconds, Error *error);

/* It sorts them. */
double median_of(double *seconds, int count);

/* Times each kernel. Prints a table, or else adds to `result` if that is not NULL. */
bool bench_profile(Bench *bench, json_t *result, Error *error);

/* The FLOP/s that the threads reach together, on multiply-adds that touch no memory. */
bool measure_ceiling(const Target *target, const InstanceOptions *options, double *flops, Error *error);

#endif
