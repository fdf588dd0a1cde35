/* The rules of `graph_prepare_for_cpu`. Each gives what stands for a node, over the images of its operands. */
#ifndef NNC_CODEGEN_PREPARE_H
#define NNC_CODEGEN_PREPARE_H

#include "codegen/schedule/fuse/fuse.h"

typedef struct {
    Graph *graph; /* the new one */
    const CpuCosts *costs;
    Table padded;                /* a convolution and its weight gradient read the same tensor */
    Table transformed, matrices; /* by Winograd's transforms, and of them */
} Preparer;

/* A contraction whose operands are padded. */
Node *padded_contraction(Preparer *p, Node *const *args, const Map *maps, const Shape *loops, int rank, Bound bound);
/* NULL if the contraction is not a large convolution with three taps or more. */
Node *winograd_contraction(Preparer *p, const Node *node, Node *const *args);
/* An OP_SCATTER_ADD, in whichever form suits its sizes. */
Node *prepare_scatter(Preparer *p, const Node *node, Node *const *args);

#endif
