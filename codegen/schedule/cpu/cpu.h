/* The CPU's scheduler: vectors, register tiles, cache blocks, and what they cost. */
#ifndef NNC_CODEGEN_CPU_H
#define NNC_CODEGEN_CPU_H

#include "codegen/schedule/tile/tile.h"

enum {
    MAX_TILE_ROWS = 16,
    MAX_TILE_VECTORS = 8,
    CACHED_COLUMNS = 64, /* of a contraction's shared factor, that stay in the cache while the rows pass */
};

void cpu_arrange(Schedule *schedule, const Target *target);
CostModel cpu_costs(const Target *target);
void cpu_cut_into_blocks(Schedule *schedule, Kernel *kernel, const Target *target);
void cpu_choose_streams(Schedule *schedule, const Target *target);
void cpu_plan_fetches(Schedule *schedule, const Target *target);

/* The columns of a full register tile, and so the block of a weight's layout. */
int panel_width(const Target *target);
/* The rows of a register tile that is this many vectors wide. */
int tile_rows(const Target *target, int vectors);

/* The register tiles that cover a product's rows and columns best: their width in vectors, and their cycles for each
   multiply-add. */
typedef struct {
    int vectors;
    double cycles;
} Covering;

Covering best_covering(const Target *target, int rows, int vectors);
/* A kept axis that carries on in memory where a narrow vector axis ends, so that vectors may run along both; or
 * NO_AXIS. */
int joined_axis(const Kernel *kernel, const Target *target);
/* The lanes of a vector for an axis of this extent. */
int lanes_for(const Target *target, int extent);
/* Which of these reduced axes a register tile's innermost loop runs over, or NO_AXIS if there are none. */
int innermost_axis(const int *sizes, AxisSet axes);

/* How an access moves from one position of an axis to the next. With no layout yet, it is the best that it could be. */
typedef enum { WALK_NONE, WALK_CONTIGUOUS, WALK_SCATTERED } Walk;

Walk access_walk(const Access *access, int axis, const Target *target);
/* The one coordinate that follows the axis in steps of 1, or NO_AXIS. */
int coordinate_along(const Access *access, int axis);
/* Whether blocks of that coordinate would hold whole vectors along the axis. */
bool suits_blocks(const Access *access, int axis, const Target *target);
/* Whether a map only moves data that is contiguous along its row axis to where it is contiguous along its vectors. */
bool is_transposition(const Kernel *kernel);
/* Whether it is a contraction with vectors along its results, and a factor that the rows of a register tile share. */
bool is_outer_product(const Kernel *kernel);
/* Which factor of such a kernel that is, and the kept axes that it does not depend on. */
int shared_factor(const Kernel *kernel);
AxisSet rows_of_product(const Kernel *kernel);
/* Whether each row reads the other factor in runs, which the processor fetches ahead by itself. */
bool lies_along_the_sum(const Kernel *kernel);
/* Whether the load is a product's encoded shared factor, which can be widened into scratch a panel at a time. */
bool widens_in_panels(const Access *load, const Target *target);
/* The reduced axis along which that factor is contiguous, if it is not along the vectors; or NO_AXIS. */
int axis_across_words(const Kernel *kernel, const Target *target);

/* The largest box within `box` that has about `most` positions on these axes, and is whole on the others. `order` lists
   `count` axes from the outermost; the inner ones stay whole for as long as they fit. Long pieces
   are whole lines. */
Shape inner_box(const Shape *box, const int *order, int count, int64_t most);

/* Roughly the instructions that the terms before, or after, the reduction take for one vector. */
int arithmetic_work(const Kernel *kernel, bool after_reduction);
/* Cycles of one core for a box of the kernel's loops, if all is in its cache. The factors in the bit set `packed` are
   taken to be contiguous. */
double compute_cycles(const Kernel *kernel, const Shape *box, unsigned packed, const Target *target);

#endif
