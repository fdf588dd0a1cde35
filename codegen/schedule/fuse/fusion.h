/* The steps of `schedule_fuse`, in order. */
#ifndef NNC_IR_FUSION_H
#define NNC_IR_FUSION_H

#include "codegen/schedule/fuse/fuse.h"

/* Where a node's elements are kept. The operands of a merge or a concatenation live inside their result's home, which
   is why those cost no copy. */
typedef struct {
    Tensor *tensor;
    const Map *map; /* from the node's coordinates to the tensor's */
} Home;

/* A value that someone wants in a certain place. */
typedef struct {
    const Node *node;
    Home home;
    bool resident; /* it is the node's own home, so nothing needs copying */
} Delivery;

typedef struct {
    Home home; /* without a tensor for a node that its readers compute themselves */
    int uses;
    Delivery *pieces; /* of a merge or a concatenation */
} Placement;

typedef struct {
    Placement *nodes;
    Tensor **variables;
    LIST(Delivery) results; /* the outputs and the verdict */
} Placements;

/* Decides which nodes are stored, and where. */
Placements place_nodes(Schedule *schedule, Layout *layouts);
/* Gives each stored node, result and assignment a kernel of its own. */
void make_kernels(Schedule *schedule, const Placements *placements);
/* Joins kernels that run over the same loops, and drops the stores that no other kernel then reads. */
void join_kernels(Schedule *schedule);

/* These reuse an equal term of the kernel if there is one. */
int intern_term(Arena *arena, Kernel *kernel, Term term);
int intern_load(Arena *arena, Kernel *kernel, const Access *load);
int intern_masked(Arena *arena, Kernel *kernel, int value, int mask);

#endif
