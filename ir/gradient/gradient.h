/* The parts of `graph_differentiate`. */
#ifndef NNC_IR_GRADIENT_H
#define NNC_IR_GRADIENT_H

#include "ir/graph/graph.h"

/* A share of a tensor's gradient: `value` in the box that starts at `first`, and zeros around it. All of it is zero
   when `value` is NULL. */
typedef struct {
    Node *value;
    int first[MAX_AXES];
} Patch;

typedef LIST(Patch) PatchList;

/* The gradient of operand k of a view, a sum or a contraction. */
Patch mapped_gradient(Graph *graph, const Node *node, int k, Node *upstream);

/* The gradient of operand k of an elementwise node, or NULL for zeros. */
Node *elementwise_gradient(Graph *graph, Node *node, int k, Node *upstream);

/* The sum of the patches of a tensor, or NULL if there are none. */
Node *sum_patches(Graph *graph, Arena *scratch, PatchList patches, const Shape *shape);

#endif
