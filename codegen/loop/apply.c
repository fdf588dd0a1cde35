/* The graph's elementwise operations as instructions. */
#include "codegen/loop/code.h"
#include "ir/support/integers.h"

#include <assert.h>
#include <math.h>

static Value like(LoopFunction *f, Value model, double number) { return loop_constant(f, loop_type(f, model), number); }

static Value cast(LoopFunction *f, Value x, DType dtype) {
    LoopScalar to = dtype == DTYPE_F32 ? LOOP_F32 : dtype == DTYPE_I32 ? LOOP_I32 : LOOP_U8;
    if (loop_type(f, x).scalar != LOOP_F32 || to == LOOP_F32) return loop_convert(f, x, to);
    Value fits = loop_binary(f, LOOP_LT, loop_unary(f, LOOP_ABS, x), like(f, x, 0x1p31));
    Value whole = loop_convert(f, loop_select(f, fits, x, like(f, x, -0x1p31)), to);
    return loop_select(f, loop_binary(f, LOOP_LE, like(f, x, 0x1p31), x), like(f, whole, INT32_MAX), whole);
}

/* From 2^23 on, every float is whole. */
static Value floor_of(LoopFunction *f, Value x) {
    if (f->target.rounds) return loop_unary(f, LOOP_FLOOR, x);
    Value small = loop_binary(f, LOOP_LT, loop_unary(f, LOOP_ABS, x), like(f, x, 0x1p23));
    Value whole = loop_convert(f, loop_convert(f, loop_select(f, small, x, like(f, x, 0)), LOOP_I32), LOOP_F32);
    Value lower = loop_binary(f, LOOP_SUB, whole, loop_convert(f, loop_binary(f, LOOP_LT, x, whole), LOOP_F32));
    return loop_select(f, loop_binary(f, LOOP_AND, small, loop_binary(f, LOOP_NE, x, whole)), lower, x);
}

static bool never_nan(const LoopFunction *f, Value value) {
    const Instruction *in = instruction_of(f, value);
    return in->scalar != LOOP_F32 || (in->code == CODE_CONSTANT && !isnan(float_of_bits(in->number)));
}

static Value extreme(LoopFunction *f, LoopBinary op, Value a, Value b) {
    if (never_nan(f, a)) return loop_binary(f, op, a, b);
    if (never_nan(f, b)) return loop_binary(f, op, b, a);
    Value unless_nan = loop_binary(f, op, a, b);
    return loop_select(f, loop_binary(f, LOOP_NE, a, a), a, unless_nan);
}

static Value hash(LoopFunction *f, Value a, Value b) {
    static const int SHIFTS[3] = {16, 13, 16};
    Value x = loop_binary(f, LOOP_XOR, a, b);
    for (int round = 0; round < 3; round++) {
        x = loop_binary(f, LOOP_XOR, x, loop_binary(f, LOOP_SHR, x, like(f, x, SHIFTS[round])));
        if (round < 2) x = loop_binary(f, LOOP_MUL, x, like(f, x, HASH_MULTIPLIERS[round]));
    }
    return x;
}

static Value call(LoopFunction *f, Op op, Value a, Value b) {
    assert(loop_type(f, a).scalar == LOOP_F32);
    int lanes = (int)max_of(loop_type(f, a).lanes, loop_type(f, b).lanes);
    a = loop_splat(f, a, lanes);
    if (b) b = loop_splat(f, b, lanes);
    return loop_append(f, (Instruction){CODE_CALL, op, LOOP_F32, lanes, .args = {a, b}});
}

static Value compare(LoopFunction *f, LoopBinary op, const Value *args) {
    return loop_convert(f, loop_binary(f, op, args[0], args[1]), LOOP_I32);
}

Value loop_apply(LoopFunction *f, Op op, DType dtype, const Value *args) {
    Value x = args[0];
    bool real = dtype == DTYPE_F32;
    switch (op) {
    case OP_CAST: return cast(f, x, dtype);
    case OP_BITS: return loop_reinterpret(f, x, LOOP_I32);
    case OP_NEG: return real ? loop_unary(f, LOOP_NEG, x) : loop_binary(f, LOOP_SUB, like(f, x, 0), x);
    case OP_ABS: return real ? loop_unary(f, LOOP_ABS, x) : extreme(f, LOOP_MAX, x, loop_apply(f, OP_NEG, dtype, args));
    case OP_FLOOR: return real ? floor_of(f, x) : x;
    case OP_SQRT: return f->target.estimates_roots ? call(f, op, x, NO_VALUE) : loop_unary(f, LOOP_SQRT, x);
    case OP_ADD: return loop_binary(f, LOOP_ADD, x, args[1]);
    case OP_SUB: return loop_binary(f, LOOP_SUB, x, args[1]);
    case OP_MUL: return loop_binary(f, LOOP_MUL, x, args[1]);
    case OP_DIV: return loop_binary(f, LOOP_DIV, x, args[1]);
    case OP_POW: return call(f, op, x, args[1]);
    case OP_MAXIMUM: return extreme(f, LOOP_MAX, x, args[1]);
    case OP_MINIMUM: return extreme(f, LOOP_MIN, x, args[1]);
    case OP_LT: return compare(f, LOOP_LT, args);
    case OP_LE: return compare(f, LOOP_LE, args);
    case OP_EQ: return compare(f, LOOP_EQ, args);
    case OP_NE: return compare(f, LOOP_NE, args);
    case OP_AND: return loop_binary(f, LOOP_AND, x, args[1]);
    case OP_HASH: return hash(f, x, args[1]);
    case OP_SELECT: return loop_select(f, loop_convert(f, x, LOOP_BOOL), args[1], args[2]);
    default: assert(op >= OP_EXP && op <= OP_ERF); return call(f, op, x, NO_VALUE);
    }
}
