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
    double step_seconds, queued_seconds; /* the second is 0 but on OpenCL */
} Bench;

/* What stands in for nnc_run, to time the parts of a step. */
typedef struct {
    nnc_status (*run)(nnc_model *model, const char *entry, int rows, double *seconds);
    double *seconds;
} Stopwatch;

/* Makes `count` steps. `stopwatch` may be NULL. */
bool bench_steps(Bench *bench, int64_t count, const Stopwatch *stopwatch, Error *error);

/* It sorts them. */
double median_of(double *seconds, int count);

/* Times each kernel. Prints a table, or else adds to `result` if that is not NULL. */
bool bench_profile(Bench *bench, json_t *result, Error *error);

/* Adds `tiles_s` to `result`. For the CPU. */
bool bench_tiles(Bench *bench, json_t *result, Error *error);

/* The FLOP/s that the threads reach together, on multiply-adds that touch no memory. */
bool measure_ceiling(const Target *target, const InstanceOptions *options, double *flops, Error *error);

#endif
