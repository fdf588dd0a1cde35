/* Hides the cost of memory, and of lines that other cores hold. Taking such a line back to write it is slow, above all
   between dies, so what other threads will read is written past the caches. */
#ifndef NNC_CODEGEN_CPU_TRAFFIC_H
#define NNC_CODEGEN_CPU_TRAFFIC_H

#include "codegen/lower/cpu/nest.h"

/* Sets the evaluator's `streamed`. */
void choose_streamed_stores(Nest *n);
void finish_streamed_stores(Nest *n);

bool epilogue_needs_prefetch(const Nest *n);
/* Asks for the lines that the epilogue will use in a box of one row. */
void prefetch_epilogue(Nest *n, const Box *row, int lanes);
/* Asks for what a contraction will read some steps on, where the processor would not foresee it. The innermost loop
   runs over `extent` positions of `axis`, inside one over `outer`. */
void prefetch_operands(Nest *n, const Box *step, int lanes, int axis, int extent, int outer);

#endif
