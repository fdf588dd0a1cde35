/* Hides the cost of memory, and of lines that other cores hold. */
#ifndef NNC_CODEGEN_CPU_PREFETCH_H
#define NNC_CODEGEN_CPU_PREFETCH_H

#include "codegen/lower/cpu/nest.h"

/* Sets the nest's `lookahead` for a panel of a block, whose register tiles are this wide. */
void look_ahead(Nest *n, const Box *block, const Box *panel, int tile_width);

/* Whether either of the next two has something to do. `keep_pace` calls them once for each row of a register tile. */
bool needs_prefetch(const Nest *n);
void prefetch_next_panel(Nest *n);
/* Asks for the lines that the epilogue will use in a box of one row. */
void prefetch_epilogue(Nest *n, const Box *row, int lanes);
/* Asks for what a contraction will read some steps on, where the processor would not foresee it. The innermost loop
   runs over `extent` positions of `axis`, inside one over `outer`. */
void prefetch_operands(Nest *n, const Box *step, int lanes, int axis, int extent, int outer);

/* Asks for the rows that indices a little further on pick from large tables. The box is one position of all axes but
   that of the vectors. */
void prefetch_indexed(Nest *n, const Box *here, int lanes);
/* Asks for what a map in a recurrence will touch in such a box one step later. */
void prefetch_next_step(Nest *n, const Box *here, int lanes);

/* Declares the function's last arguments, which are for the kernel's fetches. */
void begin_fetching(Nest *n);
/* Work is in vectors of multiply-adds. Whether the share of so much is few enough lines to ask for at once. */
bool is_one_burst(const Nest *n, int64_t work);
void fetch_share(Nest *n, int64_t work);

#endif
