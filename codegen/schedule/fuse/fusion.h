/* The steps of `schedule_fuse`, in order. */
#ifndef NNC_IR_FUSION_H
#define NNC_IR_FUSION_H

#include "codegen/schedule/fuse/fuse.h"

/* Where a node's elements are kept. The operands of a merge or a concatenation live inside their result's location,
   which is why those cost no copy. */
typedef struct {
    Tensor *tensor;
    const Map *map; /* from the node's coordinates to the tensor's */
} Location;

/* A value that someone wants in a certain place. */
typedef struct {
    const Node *node;
    Location location;
    bool resident; /* it is the node's own location, so nothing needs copying */
    bool by_step;  /* it is copied in each step of its user's recurrence, though it lies outside that */
} Request;

typedef struct {
    Location location; /* without a tensor for a node that its readers compute themselves */
    bool is_given;     /* no kernel computes it */
    bool overwrites;   /* it is a scatter whose location, a variable, already holds its first operand */
    int uses;
    Request *pieces; /* of a merge or a concatenation; of a carry, its first value and its next */
} Placement;

typedef struct {
    Placement *nodes;
    const Membership *memberships; /* of each node */
    Tensor **variables;
    LIST(Request) results; /* the outputs and the verdict */
} Placements;

typedef enum {
    UNTOUCHED_BY_WRITES,
    OVERWRITES,
    OUTLIVES_ITS_SOURCE, /* it reads what a write replaces before its last use, so it must be stored */
} Overwriting;

/* What writing in place means for each node. */
Overwriting *find_overwrites(Arena *arena, const Graph *graph);

/* Decides which nodes are stored, and where. */
Placements place_nodes(Schedule *schedule, Layout *layouts, bool repeats_row_scalars);
/* Gives each stored node, result and assignment a kernel of its own. Those that serve only to update variables after
   a verdict come last, and it returns the number of the first. */
int make_kernels(Schedule *schedule, const Placements *placements);
/* Joins kernels that run over the same loops. */
void join_kernels(Schedule *schedule, int first_update);
/* Lets a map run over the same loops as the latest reduction that it reads, if only a reshape lies between. */
void split_like_producer(Kernel *map);
/* Ends the loops over results where a run on fewer rows has no more use for them. */
void shrink_kernels(Schedule *schedule);
/* Has the largest magnitudes of tensors found by the kernels that store them. */
void fuse_peaks(Schedule *schedule);
/* Gives a temporary of a recurrence room for only as many steps as are in use at once. */
void fold_steps(const Schedule *schedule);

/* These reuse an equal term of the kernel if there is one. */
int intern_term(Arena *arena, Kernel *kernel, Term term);
int intern_load(Arena *arena, Kernel *kernel, const Access *load);
int intern_masked(Arena *arena, Kernel *kernel, int value, int mask);

#endif
