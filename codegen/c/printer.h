/* One function of the loop IR as OpenCL C. An i32 is a uint, so that its arithmetic wraps; a vector of bools is one of
   ints, each 0 or -1. */
#ifndef NNC_CODEGEN_OPENCL_PRINTER_H
#define NNC_CODEGEN_OPENCL_PRINTER_H

#include "codegen/c/tables.h"
#include "codegen/loop/code.h"

typedef struct {
    Arena *arena;
    FILE *out;
    const LoopFunction *f;
    const Argument *arguments;
    const int *uses, *multiples; /* by Value */
    const char **texts;          /* by Value: its name, or its expression where it has none */
    bool *named;
    int depth, names, shared_words;
} Printer;

enum { SHARED_ALIGNMENT = 4 }; /* of each array in local memory, in words */

/* Prints `void NAME(arena, args, tile)`, then `item` in a group of several, and `shared` if `shared_words` is not 0. */
void print_kernel_function(FILE *out, const LoopFunction *f, const Argument *arguments, const char *name);
/* How much local memory the function needs. */
int shared_words(const LoopFunction *f);
void print_maths_function(FILE *out, const Target *target, Op op, int lanes);
const char *maths_name(Arena *arena, Op op, int lanes);
/* One line of comment, whatever the text holds. */
void print_comment(FILE *out, const char *text);

const char *type_name(Arena *arena, LoopScalar scalar, int lanes);
/* A constant, a pure instruction or a load. */
const char *expression(const Printer *p, Value value);
/* A value's text, in parentheses if an operator could split it. */
const char *operand(const Printer *p, Value value);
const char *lane_of(const Printer *p, Value vector, int lane);

/* For each index, a power of two up to MAX_LANES that divides it; for each array, one that divides its place. */
int *find_multiples(Arena *arena, const LoopFunction *f, const Argument *arguments);
/* Whether a load or a store is written out lane by lane. */
bool is_irregular(const LoopFunction *f, const Instruction *access);
const char *load_expression(const Printer *p, const Instruction *load);
void print_store(const Printer *p, const Instruction *store);
const char *atomic_expression(const Printer *p, const Instruction *atomic);
void print_line(const Printer *p, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
