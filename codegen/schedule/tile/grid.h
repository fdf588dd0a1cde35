/* The parallel loops of a job, and the search for their best sizes. */
#ifndef NNC_CODEGEN_GRID_H
#define NNC_CODEGEN_GRID_H

#include "codegen/schedule/tile/tile.h"

/* For each of a job's loops, the kernel's axis that it cuts. Unused entries are 0, here and below. */
typedef struct {
    int count, at[MAX_PARALLEL_LOOPS];
} Axes;

typedef struct {
    Kernel *kernel;
    Axes axes;
} Member;

/* Whether a loop's tiles shrink alike in a run on fewer rows. Chunks decide that for themselves, since they fix the
   order of a sum. */
typedef enum { MAY_SPREAD = 0, MUST_SPREAD = 1, CANNOT_SPREAD = 2 } Spreading;

/* One loop. Each member's axis falls into `parts` equal parts, of which a tile takes a multiple of `least`, up to
   `most`. */
typedef struct {
    int parts, least, most;
    Spreading spreading;
} Division;

/* The ways in which a job may be tiled. */
typedef struct {
    int count;
    Division loops[MAX_PARALLEL_LOOPS];
    int in_turn; /* as in Strips */
} Grid;

/* One of those: the parts that a tile takes in each loop. */
typedef struct {
    int sizes[MAX_PARALLEL_LOOPS];
    double time;
} Tiling;

Grid grid_of(const CostModel *costs, const Member *member);
/* Leaves only the ways that `other` allows too. False if there are none. */
bool grid_narrow(Grid *grid, const Grid *other);
int64_t grid_most_tiles(const Grid *grid);

Tiling best_tiling(const CostModel *costs, const Grid *grid, const Member *members, int count);
int tiling_rounds(const Grid *grid, const Tiling *tiling, int loop);
/* As in Kernel. */
int tiling_turn(const Grid *grid, const Tiling *tiling);
/* The positions that a tile takes of a member's axis. */
int tiling_size(const Grid *grid, const Tiling *tiling, const Member *member, int loop);
/* The same on all its axes. */
Shape tiling_box(const Grid *grid, const Tiling *tiling, const Member *member);

/* Axes that a kernel might be cut along, and its time then, with no regard to other kernels. */
typedef struct {
    Axes axes;
    double time;
} Option;
typedef LIST(Option) Options;

Options kernel_options(Arena *arena, const CostModel *costs, Kernel *kernel);
bool can_cut(const CostModel *costs, const Member *member);
/* Whether two kernels that are cut along these axes slice a tensor alike. */
bool tiles_agree(const Access *a, const Axes *a_axes, const Access *b, const Axes *b_axes);
/* Finds the axes of `access`'s kernel that slice the tensor as these of `other`'s do. */
bool matching_axes(const CostModel *costs, const Access *access, const Access *other, const Axes *axes, Axes *found);

#endif
