/* Spreads prefetches over a register tile's sum. A core can wait for only so many lines, and stalls at more. */
#ifndef NNC_CODEGEN_CPU_PACE_H
#define NNC_CODEGEN_CPU_PACE_H

#include "codegen/lower/cpu/nest.h"

typedef struct {
    const Box *tile;
    int lanes;
    int period;   /* it prefetches once in so many positions of the innermost loop; 0 for never */
    int64_t work; /* in a period, whose share of the fetches is then due; or 0 */
    Value row;    /* NO_VALUE, or a variable: the next row of the tile to prefetch for */
} Pace;

/* Comes before the loops over the `looped` axes of `summands`, of which the innermost takes `step` positions of `axis`
   at a time. If those are too short to spread anything over, it makes the fetches at once, and no other prefetch. */
Pace start_pace(Nest *n, const Box *tile, int lanes, const Box *summands, AxisSet looped, int axis, int step);
/* Comes before each period. */
void keep_pace(Nest *n, const Pace *pace);

#endif
