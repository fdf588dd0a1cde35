/* Walks a box of a kernel's loops, writing the loops as it goes. */
#ifndef NNC_CODEGEN_CPU_NEST_H
#define NNC_CODEGEN_CPU_NEST_H

#include "codegen/lower/evaluate.h"
#include "codegen/schedule/cpu/cpu.h"

typedef struct {
    Evaluator e;
    LoopFunction *f;
    const Kernel *kernel;
    const Target *target;
} Nest;

typedef struct {
    Position at[MAX_AXES];
    int size[MAX_AXES];
} Box;

typedef unsigned AxisSet;

static inline AxisSet axis_set(int axis) { return axis == NO_AXIS ? 0 : 1U << axis; }
static inline AxisSet axes_below(int axis) { return (1U << axis) - 1; }
static inline int box_size(const Box *box, int axis) { return axis == NO_AXIS ? 1 : box->size[axis]; }

/* Narrows the box to one position of each of these axes, in loops that `close_loops` ends. Returns how many. */
int open_loops(Nest *n, Box *box, AxisSet axes);
/* The same for `count` chunks of one axis. */
int open_loop(Nest *n, Box *box, int axis, int size, int count);
void close_loops(Nest *n, int count);

/* Cuts an axis into chunks of two sizes at most. For each size, `next_chunk` opens a loop and gives the box inside it:
   for (Chunks c = chunks_of(n, box, axis, size); next_chunk(&c);) use(&c.box); */
typedef struct {
    Nest *nest;
    Box whole, box;
    int axis, run, open;
    int sizes[2], counts[2];
} Chunks;

/* Full chunks, and the rest. NO_AXIS gives the whole box once. */
Chunks chunks_of(Nest *n, const Box *box, int axis, int size);
/* As few chunks as `most` allows, as even as can be. */
Chunks even_chunks_of(Nest *n, const Box *box, int axis, int most);
bool next_chunk(Chunks *chunks);

/* One position of the box, a run-time `distance` along `axis`. */
Box box_at(const Nest *n, const Box *box, int axis, Value distance);
/* The box's vector number `column` along `axis`. */
Point box_vector(const Nest *n, const Box *box, int axis, int lanes, int column);

/* The forms that a kernel's loops can take. */
void lower_outer(Nest *n, const Box *tile);
void lower_dot(Nest *n, const Box *tile);
void lower_transposition(Nest *n, const Box *tile);

#endif
