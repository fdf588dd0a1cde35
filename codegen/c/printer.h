/* One function of the loop IR as OpenCL C. An i32 is a uint, so that its arithmetic wraps; a vector of bools is one of
   ints, each 0 or -1. */
#ifndef NNC_CODEGEN_OPENCL_PRINTER_H
#define NNC_CODEGEN_OPENCL_PRINTER_H

#include "codegen/loop/code.h"

typedef struct {
    Arena *arena;
    FILE *out;
    const LoopFunction *f;
    const int *uses;
    const char **texts; /* by Value: its name, or its expression where it has none */
    bool *named;
    int depth, names, shared_words;
} Printer;

/* Prints `void NAME(arena, args, tile)`, with a last parameter `shared` if `shared_words` is not 0. */
void print_kernel_function(FILE *out, const LoopFunction *f, const char *name);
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

/* Whether a load or a store is written out lane by lane. */
bool is_irregular(const LoopFunction *f, const Instruction *access);
const char *load_expression(const Printer *p, const Instruction *load);
void print_store(const Printer *p, const Instruction *store);
void print_line(const Printer *p, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
