/* The parts of `nnc check`. */
#ifndef NNC_CLI_CHECK_CHECK_H
#define NNC_CLI_CHECK_CHECK_H

#include "frontend/cli/rows.h"
#include "frontend/instance/snapshot.h"

/* It starts zeroed, and gathers the results of several runs. */
typedef struct {
    bool assigns_parameters, moved_parameters;
    int compared;      /* tensors */
    const char *worst; /* the name of the one that agreed least */
    double error;      /* its distance from the interpreter's, over the distance allowed: at most 1 passes */
} Agreement;

/* Compares what the model's last run, of `graph`, gave with what the interpreter makes of `before`. */
bool compare_with_interpreter(const Instance *instance, const Graph *graph, const Snapshot *before,
                              Agreement *agreement, Error *error);

#endif
