/* Finds the vectors that start at a multiple of their length. Only those does a GPU move in one instruction. */
#include "codegen/c/printer.h"

#include "ir/support/integers.h"

static int multiple_in(uint64_t number) { return 1 << __builtin_ctzll(number | MAX_LANES); }

static int multiple_of_binary(const LoopFunction *f, const Instruction *in, const int *multiples) {
    int a = multiples[in->args[0]], b = multiples[in->args[1]];
    switch (in->kind) {
    case LOOP_ADD:
    case LOOP_SUB:
    case LOOP_REM:
    case LOOP_MIN:
    case LOOP_MAX: return (int)min_of(a, b);
    case LOOP_MUL: return multiple_in((uint64_t)a * (uint64_t)b);
    case LOOP_DIV: {
        int64_t divisor = 0;
        return loop_known(f, in->args[1], &divisor) && divisor && a % divisor == 0 ? (int)(a / divisor) : 1;
    }
    default: return 1;
    }
}

static int multiple_of(const LoopFunction *f, const Instruction *in, const Argument *arguments, const int *multiples) {
    if (in->code == CODE_ARGUMENT) return multiple_in(arguments[in->number].set_bits / scalar_bytes(in->scalar));
    if (in->code == CODE_ARRAY) return in->kind == SPACE_GROUP ? SHARED_ALIGNMENT : 1;
    if (in->scalar != LOOP_INDEX) return 1;
    switch (in->code) {
    case CODE_CONSTANT: return multiple_in((uint64_t)in->number);
    case CODE_BINARY: return multiple_of_binary(f, in, multiples);
    case CODE_SELECT: return (int)min_of(multiples[in->args[1]], multiples[in->args[2]]);
    case CODE_FOR: return (int)min_of(multiples[in->args[0]], multiple_in((uint64_t)in->number));
    default: return 1;
    }
}

int *find_multiples(Arena *arena, const LoopFunction *f, const Argument *arguments) {
    int *multiples = NEW(arena, int, f->code.count);
    for (Value v = 1; v < f->code.count; v++) multiples[v] = multiple_of(f, instruction_of(f, v), arguments, multiples);
    return multiples;
}
