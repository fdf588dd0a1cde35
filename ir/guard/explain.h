/* Why the guard rejected a run of a traced graph. */
#ifndef NNC_IR_GUARD_EXPLAIN_H
#define NNC_IR_GUARD_EXPLAIN_H

#include "ir/graph/graph.h"

/* Replays the run, and writes which operation and script line are at fault. `variables` are as interpreter.h describes,
   and as that run left them, with its count already moved on. Returns false if the replay finds nothing wrong. */
bool graph_explain_rejection(const Graph *graph, void *const *variables, Error *explanation);

/* A replay takes hundreds of times as long as a run. These give a graph to replay in its place, which has only checks
   on values that no layer has touched yet. */

/* The guard's own such checks, and that each input is finite if a NaN in it would reach a check. */
const Graph *graph_early_checks(Arena *arena, const Graph *graph);
/* The graph's such doubts. */
const Graph *graph_early_doubts(Arena *arena, const Graph *graph);
/* The graph with no result but this check. */
const Graph *graph_of_check(Arena *arena, const Graph *graph, const Check *check);

/* Whether a CHECK_NEVER fails in every run. It looks only at a value that follows from a few constants. */
bool graph_always_fails(const Graph *graph, const Check *check);

#endif
