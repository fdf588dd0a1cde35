/* The rules of `graph_prepare_for_cpu`. Each gives what stands for a node, over the images of its operands. */
#ifndef NNC_CODEGEN_PREPARE_H
#define NNC_CODEGEN_PREPARE_H

#include "codegen/schedule/fuse/fuse.h"

typedef struct {
    Graph *graph; /* the new one */
    const CpuCosts *costs;
    Table padded; /* a convolution and its weight gradient read the same tensor */
} Preparer;

Node *prepare_contraction(Preparer *p, const Node *node, Node *const *args);

#endif
