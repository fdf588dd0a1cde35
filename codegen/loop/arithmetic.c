/* Arithmetic, folded as it is built. */
#include "codegen/loop/code.h"
#include "ir/support/integers.h"

#include <assert.h>

static int64_t fold_integers(LoopBinary op, LoopScalar scalar, int64_t a, int64_t b) {
    uint64_t x = scalar == LOOP_I32 ? (uint32_t)a : (uint64_t)a, y = scalar == LOOP_I32 ? (uint32_t)b : (uint64_t)b;
    switch (op) {
    case LOOP_ADD: return (int64_t)(x + y);
    case LOOP_SUB: return (int64_t)(x - y);
    case LOOP_MUL: return (int64_t)(x * y);
    case LOOP_DIV: return y ? (int64_t)(x / y) : 0;
    case LOOP_REM: return y ? (int64_t)(x % y) : 0;
    case LOOP_MIN: return min_of(a, b);
    case LOOP_MAX: return max_of(a, b);
    case LOOP_AND: return a & b;
    case LOOP_OR: return a | b;
    case LOOP_XOR: return a ^ b;
    case LOOP_SHL: return (int64_t)(x << (y & 63));
    case LOOP_SHR: return (int64_t)(x >> (y & 63));
    case LOOP_LT: return a < b;
    case LOOP_LE: return a <= b;
    case LOOP_EQ: return a == b;
    case LOOP_NE: return a != b;
    default: return x < y;
    }
}

static int64_t fold_floats(LoopBinary op, float a, float b) {
    switch (op) {
    case LOOP_ADD: return bits_of_float(a + b);
    case LOOP_SUB: return bits_of_float(a - b);
    case LOOP_MUL: return bits_of_float(a * b);
    case LOOP_DIV: return bits_of_float(a / b);
    case LOOP_MIN: return bits_of_float(a < b ? a : b);
    case LOOP_MAX: return bits_of_float(a > b ? a : b);
    case LOOP_LT: return a < b;
    case LOOP_LE: return a <= b;
    case LOOP_EQ: return a == b;
    default: assert(op == LOOP_NE); return a != b;
    }
}

static LoopType result_type(LoopBinary op, LoopType operand) {
    return (LoopType){is_comparison(op) ? LOOP_BOOL : operand.scalar, operand.lanes};
}

static Value fold_constants(LoopFunction *f, LoopBinary op, Value a, Value b) {
    if (!is_constant(instruction_of(f, a)) || !is_constant(instruction_of(f, b))) return NO_VALUE;
    LoopType type = loop_type(f, a);
    Lanes x = {0}, y = {0};
    loop_lanes(f, a, &x);
    loop_lanes(f, b, &y);
    for (int i = 0; i < type.lanes; i++)
        x.at[i] = type.scalar == LOOP_F32 ? fold_floats(op, float_of_bits(x.at[i]), float_of_bits(y.at[i]))
                                          : fold_integers(op, type.scalar, x.at[i], y.at[i]);
    return loop_vector(f, result_type(op, type), &x);
}

static bool is_float(const LoopFunction *f, Value value, float number) {
    const Instruction *in = instruction_of(f, value);
    return in->code == CODE_CONSTANT && in->number == bits_of_float(number);
}

/* The bool that the value is the 0 or 1 of, or NO_VALUE. */
static Value truth_behind(const LoopFunction *f, Value value) {
    const Instruction *in = instruction_of(f, value);
    return in->code == CODE_CONVERT && loop_type(f, in->args[0]).scalar == LOOP_BOOL ? in->args[0] : NO_VALUE;
}

/* Whether the value is `rest` OP a constant. */
static bool ends_in_constant(const LoopFunction *f, Value value, LoopBinary op, Value *rest, Value *constant) {
    const Instruction *in = instruction_of(f, value);
    if (in->code != CODE_BINARY || in->kind != op || instruction_of(f, in->args[1])->code != CODE_CONSTANT)
        return false;
    *rest = in->args[0];
    *constant = in->args[1];
    return true;
}

static Value fold_identity(LoopFunction *f, LoopBinary op, Value a, Value b, int64_t number) {
    LoopType type = loop_type(f, a);
    int64_t all_ones = type.scalar == LOOP_BOOL ? 1 : -1;
    switch (op) {
    case LOOP_SUB: return loop_binary(f, LOOP_ADD, a, loop_binary(f, LOOP_SUB, loop_constant(f, type, 0), b));
    case LOOP_ADD:
    case LOOP_XOR:
    case LOOP_SHL:
    case LOOP_SHR: return number == 0 ? a : NO_VALUE;
    case LOOP_MUL: return number == 0 ? b : number == 1 ? a : NO_VALUE;
    case LOOP_DIV: return number == 1 ? a : NO_VALUE;
    case LOOP_REM: return number == 1 ? loop_constant(f, type, 0) : NO_VALUE;
    case LOOP_AND: return number == 0 ? b : number == all_ones ? a : NO_VALUE;
    case LOOP_OR: return number == 0 ? a : number == all_ones ? b : NO_VALUE;
    default: return NO_VALUE;
    }
}

/* Moves an integer sum's constant to its end, so that addresses a constant apart share all the rest. */
static Value move_constant_out(LoopFunction *f, LoopBinary op, Value a, Value b) {
    Value rest = NO_VALUE, constant = NO_VALUE;
    bool by_constant = instruction_of(f, b)->code == CODE_CONSTANT;
    if (op != LOOP_ADD && op != LOOP_SUB && !(op == LOOP_MUL && by_constant)) return NO_VALUE;
    if (by_constant && ends_in_constant(f, a, op, &rest, &constant))
        return loop_binary(f, op, rest, loop_binary(f, op, constant, b));
    if (ends_in_constant(f, a, LOOP_ADD, &rest, &constant)) {
        if (op == LOOP_MUL) constant = loop_binary(f, op, constant, b);
        return loop_binary(f, LOOP_ADD, loop_binary(f, op, rest, b), constant);
    }
    if (ends_in_constant(f, b, LOOP_ADD, &rest, &constant))
        return loop_binary(f, op, loop_binary(f, op, a, rest), constant);
    return NO_VALUE;
}

/* The graph holds conditions as i32 0 or 1. Here they go back to being bools. */
static Value fold_truths(LoopFunction *f, LoopBinary op, Value a, Value b) {
    Value left = truth_behind(f, a), right = truth_behind(f, b);
    LoopScalar scalar = loop_type(f, a).scalar;
    int64_t number = 0;
    if (!left) return NO_VALUE;
    if (right && (op == LOOP_AND || op == LOOP_MUL || op == LOOP_MIN))
        return loop_convert(f, loop_binary(f, LOOP_AND, left, right), scalar);
    if (right && (op == LOOP_OR || op == LOOP_MAX))
        return loop_convert(f, loop_binary(f, LOOP_OR, left, right), scalar);
    if ((op != LOOP_EQ && op != LOOP_NE) || !loop_known(f, b, &number) || number != 0) return NO_VALUE;
    return loop_binary(f, LOOP_XOR, left, loop_constant(f, (LoopType){LOOP_BOOL, 1}, op == LOOP_EQ));
}

static Value fold_integer_rules(LoopFunction *f, LoopBinary op, Value a, Value b) {
    int64_t number = 0;
    if (a == b && (op == LOOP_AND || op == LOOP_OR || op == LOOP_MIN || op == LOOP_MAX)) return a;
    if (a == b && (op == LOOP_SUB || op == LOOP_XOR || is_comparison(op)))
        return loop_constant(f, result_type(op, loop_type(f, a)), op == LOOP_EQ || op == LOOP_LE);
    Value folded = loop_known(f, b, &number) ? fold_identity(f, op, a, b, number) : NO_VALUE;
    if (!folded) folded = move_constant_out(f, op, a, b);
    return folded ? folded : fold_truths(f, op, a, b);
}

static Value fold_float_rules(LoopFunction *f, LoopBinary op, Value a, Value b) {
    bool unchanged = op == LOOP_SUB ? is_float(f, b, 0) : (op == LOOP_MUL || op == LOOP_DIV) && is_float(f, b, 1);
    return unchanged ? a : NO_VALUE;
}

static bool commutes(LoopBinary op, LoopScalar scalar) {
    if (op == LOOP_MIN || op == LOOP_MAX) return scalar != LOOP_F32;
    return op == LOOP_ADD || op == LOOP_MUL || op == LOOP_AND || op == LOOP_OR || op == LOOP_XOR || op == LOOP_EQ ||
           op == LOOP_NE;
}

static int widest(const LoopFunction *f, Value a, Value b, Value c) {
    return (int)max_of(loop_type(f, a).lanes, max_of(loop_type(f, b).lanes, loop_type(f, c).lanes));
}

static Value widen(LoopFunction *f, Value value, LoopType type) {
    value = loop_splat(f, value, type.lanes);
    assert(loop_type(f, value).scalar == type.scalar && loop_type(f, value).lanes == type.lanes);
    return value;
}

Value loop_binary(LoopFunction *f, LoopBinary op, Value a, Value b) {
    LoopType type = {loop_type(f, a).scalar, widest(f, a, b, b)};
    a = widen(f, a, type);
    b = widen(f, b, type);
    Value folded = fold_constants(f, op, a, b);
    if (folded) return folded;
    if (is_constant(instruction_of(f, a)) && commutes(op, type.scalar)) return loop_binary(f, op, b, a);
    folded = type.scalar == LOOP_F32 ? fold_float_rules(f, op, a, b) : fold_integer_rules(f, op, a, b);
    if (folded) return folded;
    return loop_append(f, (Instruction){CODE_BINARY, op, result_type(op, type).scalar, type.lanes, .args = {a, b}});
}

Value loop_unary(LoopFunction *f, LoopUnary op, Value a) {
    LoopType type = loop_type(f, a);
    assert(type.scalar == (op == LOOP_ANY ? LOOP_BOOL : LOOP_F32));
    if (op == LOOP_ANY && type.lanes == 1) return a;
    return loop_append(f, (Instruction){CODE_UNARY, op, type.scalar, op == LOOP_ANY ? 1 : type.lanes, .args = {a}});
}

Value loop_by(LoopFunction *f, Value a, LoopBinary op, double number) {
    return loop_binary(f, op, a, loop_constant(f, loop_type(f, a), number));
}

Value loop_fma(LoopFunction *f, Value a, Value b, Value addend) {
    LoopType type = {loop_type(f, a).scalar, widest(f, a, b, addend)};
    if (type.scalar != LOOP_F32 || !f->target.fused_multiply_add || is_float(f, a, 1) || is_float(f, b, 1))
        return loop_binary(f, LOOP_ADD, loop_binary(f, LOOP_MUL, a, b), addend);
    a = widen(f, a, type);
    b = widen(f, b, type);
    addend = widen(f, addend, type);
    return loop_append(f, (Instruction){CODE_FMA, 0, type.scalar, type.lanes, .args = {a, b, addend}});
}

Value loop_select(LoopFunction *f, Value condition, Value yes, Value no) {
    assert(loop_type(f, condition).scalar == LOOP_BOOL);
    LoopType type = {loop_type(f, yes).scalar, widest(f, condition, yes, no)};
    yes = widen(f, yes, type);
    no = widen(f, no, type);
    int64_t holds = 0;
    if (yes == no || loop_known(f, condition, &holds)) return holds ? yes : no;
    if (instruction_of(f, condition)->code == CODE_SPLAT) condition = instruction_of(f, condition)->args[0];
    return loop_append(f, (Instruction){CODE_SELECT, 0, type.scalar, type.lanes, .args = {condition, yes, no}});
}

Value loop_convert(LoopFunction *f, Value value, LoopScalar to) {
    LoopType from = loop_type(f, value);
    Lanes known = {0};
    if (from.scalar == to) return value;
    if (to == LOOP_BOOL) return loop_binary(f, LOOP_NE, value, loop_constant(f, from, 0));
    if (truth_behind(f, value)) return loop_convert(f, truth_behind(f, value), to);
    assert(to != LOOP_INDEX || from.lanes == 1);
    if (from.scalar == LOOP_F32 || !loop_lanes(f, value, &known))
        return loop_append(f, (Instruction){CODE_CONVERT, 0, to, from.lanes, .args = {value}});
    for (int i = 0; i < from.lanes && to == LOOP_F32; i++) known.at[i] = bits_of_float((float)known.at[i]);
    return loop_vector(f, (LoopType){to, from.lanes}, &known);
}

Value loop_reinterpret(LoopFunction *f, Value value, LoopScalar to) {
    Instruction in = *instruction_of(f, value);
    Lanes known = {0};
    if (in.scalar == to) return value;
    assert((in.scalar == LOOP_F32 && to == LOOP_I32) || (in.scalar == LOOP_I32 && to == LOOP_F32));
    if (in.code == CODE_REINTERPRET) return in.args[0];
    if (loop_lanes(f, value, &known)) return loop_vector(f, (LoopType){to, in.lanes}, &known);
    return loop_append(f, (Instruction){CODE_REINTERPRET, 0, to, in.lanes, .args = {value}});
}
