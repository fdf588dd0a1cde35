/* Gradients against central finite differences, both in the reference interpreter. */
#ifndef NNC_IR_CHECK_H
#define NNC_IR_CHECK_H

#include "ir/graph/graph.h"

typedef struct {
    int compared;
    int skipped; /* at a kink, or where the function is not finite */
    int failed;
    /* The first that failed. */
    const Node *by;
    int64_t element;
    double gradient, finite_difference;
} GradientReport;

/* Checks every differentiation that was made in a traced graph, at up to `samples` elements of each tensor that it was
   by. Detached values are held fixed. `variables` are as interpreter.h describes. Passes when `failed` is 0. */
GradientReport graph_check_gradients(const Graph *graph, void *const *variables, int samples);

#endif
