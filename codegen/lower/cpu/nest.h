/* Walks a box of a kernel's loops, writing the loops as it goes. */
#ifndef NNC_CODEGEN_CPU_NEST_H
#define NNC_CODEGEN_CPU_NEST_H

#include "codegen/lower/ends.h"
#include "codegen/schedule/cpu/cpu.h"

/* On each axis it starts `at` a position and is `size` long, unless it has a `length`. That is known only at run time,
   and is a multiple of `unit` up to `size`. The kept axes of vectors and rows never have one: there, a box may pass the
   end of the loop, and only its pieces that lie wholly past it are skipped. */
typedef struct {
    Position at[MAX_AXES];
    int size[MAX_AXES], unit[MAX_AXES];
    Value length[MAX_AXES];
} Box;

/* Where the reduction loops around a block stand. */
typedef struct {
    Value is_first, is_last; /* NO_VALUE if there are none */
    Value next_total;        /* a variable: where the next register tile's carried totals lie */
} Rounds;

/* The next panel of a product's shared factor, which is fetched a little at a time while this one is used. */
typedef struct {
    Box panel;
    int factor;
    int steps;  /* of the sum, to fetch for each row of a register tile; 0 for none */
    Value done; /* a variable: the steps so far */
} Lookahead;

/* A product's way through its fetches, which keeps pace with its multiply-adds. */
typedef struct {
    Value *arrays, *starts; /* of each fetch, in this tile */
    int64_t work, elements; /* the tile's vectors of multiply-adds, and all that it fetches */
    Value done;             /* a variable: the work so far */
} Fetching;

/* Indices. The end is not included. */
typedef struct {
    Value start, end;
} Interval;

typedef struct {
    Evaluator e;
    LoopFunction *f;
    const Kernel *kernel;
    const Target *target;
    int joined_axis; /* that the vectors run along too, or NO_AXIS */
    Box block;       /* that is being written */
    Interval band;   /* what this tile needs of the kernel's banded axis */
    Rounds rounds;
    Lookahead lookahead;
    Fetching fetching;
} Nest;

static inline int box_size(const Box *box, int axis) { return axis == NO_AXIS ? 1 : box->size[axis]; }
int64_t box_positions(const Box *box, AxisSet axes);
bool size_must_be_known(const Nest *n, int axis);
/* An index. */
Value box_length(const Nest *n, const Box *box, int axis);
/* Shortens a box to the end of an axis whose size need not be known. */
void clip_box(const Nest *n, Box *box, int axis);
/* Whether its length on the axis is sure to be a multiple of `step`. */
bool box_divides(const Box *box, int axis, int step);

/* Finds the ends of the band. Where a round is one block of it, opens the test of whether that matters, and returns 1.
 */
int enter_band(Nest *n);
/* Whether the loops over an axis stop at those ends. */
bool is_clipped(const Kernel *kernel, int axis);
/* The rounds that the band needs of a loop over a box's axis, in distances from the box's start. */
Interval within_band(const Nest *n, const Box *box, int axis, int step, Interval loop);

/* Narrows the box to `step` positions of an axis, or the tail that is left, in a loop that `close_loops` ends. Returns
   how many loops that took. */
int open_loop(Nest *n, Box *box, int axis, int step);
/* The same for one position of each of these axes. */
int open_loops(Nest *n, Box *box, AxisSet axes);
void close_loops(Nest *n, int count);

/* Cuts an axis into pieces. Where their sizes must be known, there are two sizes at most. For each, `next_piece` opens
   a loop and gives the box inside it: for (Pieces p = pieces_of(n, box, axis, size); next_piece(&p);) use(&p.box); */
typedef struct {
    Nest *nest;
    Box whole, box;
    int axis, run, open;
    int sizes[2], counts[2];
    Value lengths[2]; /* of the two runs, if the pieces are shared out at run time */
} Pieces;

/* Full pieces, and the tail. NO_AXIS gives the whole box once. */
Pieces pieces_of(Nest *n, const Box *box, int axis, int size);
/* As few pieces of the vector or row axis as `most` allows, as even as can be. */
Pieces even_pieces_of(Nest *n, const Box *box, int axis, int most);
bool next_piece(Pieces *pieces);

/* One position of the box, a run-time `distance` along `axis`. */
Box box_at(const Nest *n, const Box *box, int axis, Value distance);
/* The box's vector number `column` along `axis`. */
Point box_vector(const Nest *n, const Box *box, int axis, int lanes, int column);

/* The running totals of a reduction, and how to add the summands of a box to them. */
typedef struct Totals Totals;
struct Totals {
    int count, lanes;
    int width; /* the positions of a reduced vector axis that make one summand of each total */
    void (*add)(Nest *n, const Totals *totals, Box box, const Value *variables);
    const void *context;
};

/* Reduces a box. A long sum becomes a sum of sums, so that its error grows only with the logarithm of its length. */
void reduce_box(Nest *n, const Totals *totals, const Box *box, Value *results);

/* Vector number `number` of an array of vectors, which is an index. */
LoopAddress vector_in(const Nest *n, Value array, Value number, int lanes);

/* Of a square of `lanes` vectors. */
void transpose_vectors(LoopFunction *f, Value *vectors, int lanes);
/* Fills the kernel's panel from its encoded factor, whose loads then read that. */
void widen_panel(Nest *n, const Box *panel, int lanes);

/* The forms that a kernel's loops can take. */
void lower_outer(Nest *n, const Box *whole);
void lower_dot(Nest *n, const Box *block);
void lower_transposition(Nest *n, const Box *block);

#endif
