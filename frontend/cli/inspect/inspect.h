/* The parts of `nnc inspect`. Each describes the entry that the task's instance planned first. */
#ifndef NNC_CLI_INSPECT_INSPECT_H
#define NNC_CLI_INSPECT_INSPECT_H

#include "frontend/cli/calls.h"
#include "frontend/cli/task.h"

/* Layers, parameters, kernels, operations and memory: as a table, or with --json as one object. */
bool print_summary(Task *task, Error *error);

/* For Graphviz: the operations of each kernel in a cluster, and the tensors between them. */
bool write_dot(const Schedule *schedule, const char *path, Error *error);

#endif
