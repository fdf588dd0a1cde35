/* The loop IR: one kernel as structured loops over explicit vectors. Schedulers build it; LLVM and OpenCL print it. */
#ifndef NNC_CODEGEN_LOOP_H
#define NNC_CODEGEN_LOOP_H

#include "codegen/machine/target.h"
#include "ir/graph/ops.h"
#include "ir/support/arena.h"

#include <stdio.h>

typedef enum { LOOP_F32, LOOP_I32, LOOP_U8, LOOP_BOOL, LOOP_INDEX /* a scalar as wide as an address */ } LoopScalar;

enum { MAX_LANES = 16 };

typedef struct {
    LoopScalar scalar;
    int lanes; /* 1, 2, 4, 8 or 16 */
} LoopType;

/* An instruction's result, usable until the end of the block that holds it; constants, arguments, arrays, the tile and
   the item are usable anywhere. NO_VALUE stands for an absent operand. */
typedef int Value;
enum { NO_VALUE = 0 };

typedef enum {
    SPACE_ARENA, /* this and the next are arguments, numbered in the order they are declared */
    SPACE_SCRATCH,
    SPACE_PRIVATE,
    SPACE_GROUP, /* shared by a work-group */
} LoopSpace;

/* Operations on values of one scalar type. A scalar operand is repeated to match a vector one. */
typedef enum {
    LOOP_ADD,
    LOOP_SUB,
    LOOP_MUL,
    LOOP_DIV, /* of integers: both are not negative, as for LOOP_REM */
    LOOP_REM,
    LOOP_MIN, /* of floats: the second operand if either is NaN, as for LOOP_MAX */
    LOOP_MAX,
    LOOP_AND,
    LOOP_OR,
    LOOP_XOR,
    LOOP_SHL,
    LOOP_SHR, /* shifts in zeros */
    LOOP_LT,
    LOOP_LE,
    LOOP_EQ,
    LOOP_NE,
    LOOP_BELOW, /* 0 <= a < b */
} LoopBinary;

typedef struct LoopFunction LoopFunction;
typedef LIST(LoopFunction *) LoopFunctions;

/* The builder folds constants and identities, and reuses an equal pure value that is still in scope. Loads are never
   reused, and arguments may overlap. */
LoopFunction *loop_function(Arena *arena, const Target *target, const char *name);
const Target *loop_target(const LoopFunction *f);
LoopType loop_type(const LoopFunction *f, Value value);
/* Whether the value is a known integer or bool, the same in every lane. */
bool loop_known(const LoopFunction *f, Value value, int64_t *number);
/* Adds a line to the comment above the kernel's source, unless it is there already. */
void loop_note(LoopFunction *f, const char *line);
void loop_print(const LoopFunction *f, FILE *out);

Value loop_argument(LoopFunction *f, LoopSpace space, LoopScalar element);
Value loop_array(LoopFunction *f, LoopSpace space, LoopScalar element, int length);
Value loop_tile(LoopFunction *f); /* an index: which tile this call runs */
Value loop_item(LoopFunction *f); /* an index: which item of its work-group this is */

Value loop_index(LoopFunction *f, int64_t number);
Value loop_constant(LoopFunction *f, LoopType type, double number);
Value loop_lane_numbers(LoopFunction *f, int lanes); /* i32 0, 1, 2... */

Value loop_binary(LoopFunction *f, LoopBinary op, Value a, Value b);
Value loop_by(LoopFunction *f, Value a, LoopBinary op, double number); /* with a constant of a's type */
Value loop_fma(LoopFunction *f, Value a, Value b, Value addend); /* rounds twice on a target without the instruction */
Value loop_select(LoopFunction *f, Value condition, Value yes, Value no);
Value loop_convert(LoopFunction *f, Value value, LoopScalar to); /* a float must fit; a bool gives 0 or 1 */
Value loop_reinterpret(LoopFunction *f, Value value, LoopScalar to);
Value loop_splat(LoopFunction *f, Value value, int lanes); /* leaves a vector as it is */
Value loop_lane(LoopFunction *f, Value vector, int lane);
/* Lane i of the result is lane picks[i] of `a` followed by `b`. */
Value loop_shuffle(LoopFunction *f, Value a, Value b, const int *picks, int lanes);
/* One of the graph's elementwise operations, with exactly its meaning; `dtype` is the result's. */
Value loop_apply(LoopFunction *f, Op op, DType dtype, const Value *args);

/* Lane i is element `index + i * stride + offsets[i]` of the array. Vectors need no alignment. A lane whose `mask` is
   false touches no memory, and loads as 0. */
typedef struct {
    Value array, index;
    int lanes;
    int64_t stride;
    Value offsets; /* NO_VALUE or an i32 vector */
    Value mask;    /* NO_VALUE, or a bool scalar or vector */
} LoopAddress;

Value loop_load(LoopFunction *f, LoopAddress address);
void loop_store(LoopFunction *f, LoopAddress address, Value value);
/* A store of an aligned vector that passes the caches by, if it is whole. Other threads see it after a barrier. */
void loop_stream(LoopFunction *f, LoopAddress address, Value value);
typedef enum { PREFETCH_TO_READ, PREFETCH_TO_WRITE, PREFETCH_FOR_LATER /* into the second cache only */ } Prefetch;
void loop_prefetch(LoopFunction *f, Value array, Value index, Prefetch purpose); /* the index may be out of range */
/* On OpenCL: combines an i32 with the bits of an element in one step, by OR, MIN or MAX. Returns what was there. */
Value loop_atomic(LoopFunction *f, LoopBinary op, Value array, Value index, Value value);

/* Variables carry values across blocks, in registers. */
Value loop_variable(LoopFunction *f, Value initial);
Value loop_get(LoopFunction *f, Value variable);
void loop_set(LoopFunction *f, Value variable, Value value);

/* Each opens a block that `loop_end` closes. `loop_for` returns its counter, which runs while it is below `end`. */
Value loop_for(LoopFunction *f, Value start, Value end, int64_t step);
/* The same, with a request that OpenCL's compiler write out `copies` rounds at a time. */
Value loop_for_unrolled(LoopFunction *f, Value start, Value end, int64_t step, int copies);
void loop_while(LoopFunction *f, Value bool_variable);
void loop_if(LoopFunction *f, Value condition);
void loop_else(LoopFunction *f);
void loop_end(LoopFunction *f);
/* The first orders a work-group's own arrays, or on the CPU all memory. The second orders the arena too. */
void loop_barrier(LoopFunction *f);
void loop_arena_barrier(LoopFunction *f);

#endif
