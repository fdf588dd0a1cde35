/* Transcendental functions as branch-free vector code. The coefficients are minimax fits of the relative error, lowest
   power first. Subnormal numbers count as zero. tests/codegen/maths.c holds the error bounds. No
   expression here builds two operands, because C leaves their order open. */
#include "codegen/loop/code.h"

#include <float.h>
#include <math.h>

typedef struct {
    int count;
    float at[8];
} Polynomial;

/* x P(x^2) / Q(x^2), for an odd function that levels off at 1. The fraction is above 1 at `limit`. */
typedef struct {
    float limit;
    Polynomial above, below;
} Sigmoid;

static const Polynomial EXP = {6, {1, 0.999999702F, 0.499991477F, 0.166676372F, 0.0418980978F, 0.00829028338F}};
static const Polynomial EXPM1_TAIL = {5, {0.49999997F, 0.166665435F, 0.0416672006F, 0.00836653821F, 0.00138825178F}};
static const Polynomial LOG1P_TAIL = {8,
                                      {-0.499999911F, 0.333339512F, -0.250017554F, 0.199620724F, -0.165705085F,
                                       0.149179742F, -0.143075213F, 0.087348409F}};
static const Polynomial TWICE_ATANH_TAIL = {3, {0.666667759F, 0.399775267F, 0.298721522F}};
static const Polynomial SIN_TAIL = {4, {-0.166666582F, 0.00833304599F, -0.000198080117F, 2.60210322e-06F}};
static const Sigmoid TANH = {10,
                             {5, {1, 0.134467945F, 0.00357431313F, 2.19391204e-05F, 1.52924553e-08F}},
                             {5, {1, 0.467801243F, 0.0261748023F, 0.000341571809F, 8.54769212e-07F}}};
static const Sigmoid ERF = {
    4.25F,
    {6, {1.12837923F, 0.168503061F, 0.0501142442F, 0.00290207379F, 0.000278861611F, 2.3931716e-06F}},
    {6, {1, 0.482666671F, 0.10529539F, 0.0132236863F, 0.000978391967F, 4.13315502e-05F}}};

/* Leading parts are short, so that their products with small whole numbers are exact even without FMA. */
static const double LN2_HIGH = 0x1.62e4p-1, LN2_LOW = M_LN2 - 0x1.62e4p-1;
static const double PI_PARTS[3] = {0x1.92p+1, 0x1.fb4p-11, M_PI - 0x1.92p+1 - 0x1.fb4p-11};
static const uint32_t TURNS_PER_RADIAN[7] = {0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410};

/* Adding this to a small float leaves the nearest whole number in the sum's low bits. */
static const double ROUNDER = 0x1.8p23;
enum { FRACTION_BITS = 23, FRACTION_MASK = 0x7fffff, EXPONENT_BIAS = 127, ONE_BITS = 0x3f800000 };

static Value real(LoopFunction *f, double number) { return loop_constant(f, (LoopType){LOOP_F32, 1}, number); }
static Value whole(LoopFunction *f, double number) { return loop_constant(f, (LoopType){LOOP_I32, 1}, number); }
static Value add(LoopFunction *f, Value a, Value b) { return loop_binary(f, LOOP_ADD, a, b); }
static Value sub(LoopFunction *f, Value a, Value b) { return loop_binary(f, LOOP_SUB, a, b); }
static Value mul(LoopFunction *f, Value a, Value b) { return loop_binary(f, LOOP_MUL, a, b); }
static Value bits_of(LoopFunction *f, Value x) { return loop_reinterpret(f, x, LOOP_I32); }
static Value from_bits(LoopFunction *f, Value bits) { return loop_reinterpret(f, bits, LOOP_F32); }

static Value add_multiple(LoopFunction *f, Value sum, Value x, double factor) {
    return loop_fma(f, x, real(f, factor), sum);
}

static Value replace(LoopFunction *f, Value x, Value where, double number) {
    return loop_select(f, where, real(f, number), x);
}

/* NaN passes through. */
static Value clamp(LoopFunction *f, Value x, double low, double high) {
    x = loop_binary(f, LOOP_MAX, real(f, low), x);
    return loop_binary(f, LOOP_MIN, real(f, high), x);
}

static Value flip_sign(LoopFunction *f, Value x, Value sign_bit) {
    return from_bits(f, loop_binary(f, LOOP_XOR, bits_of(f, x), sign_bit));
}

static Value sign_bit_of(LoopFunction *f, Value x) { return loop_by(f, bits_of(f, x), LOOP_AND, INT32_MIN); }

static Value horner(LoopFunction *f, const Polynomial *p, double scale, Value x) {
    Value sum = real(f, scale * p->at[p->count - 1]);
    for (int i = p->count - 2; i >= 0; i--) sum = loop_fma(f, sum, x, real(f, scale * p->at[i]));
    return sum;
}

/* x = n ln 2 + rest, where `half_power` is 2^(n - 1): finite even where the exponential overflows, and 0 where it
   underflows. */
typedef struct {
    Value rest, half_power;
} Exponent;

static Exponent split_exponent(LoopFunction *f, Value x) {
    x = clamp(f, x, -87.3, 89);
    Value rounder = real(f, ROUNDER + EXPONENT_BIAS - 1);
    Value biased = add_multiple(f, rounder, x, M_LOG2E), n = sub(f, biased, rounder);
    Value rest = add_multiple(f, add_multiple(f, x, n, -LN2_HIGH), n, -LN2_LOW);
    return (Exponent){rest, from_bits(f, loop_by(f, bits_of(f, biased), LOOP_SHL, FRACTION_BITS))};
}

static Value exp_of(LoopFunction *f, Exponent x) { return mul(f, horner(f, &EXP, 2, x.rest), x.half_power); }

static Value expm1_of(LoopFunction *f, Exponent x) {
    Value square = mul(f, x.rest, x.rest), small = loop_fma(f, square, horner(f, &EXPM1_TAIL, 1, x.rest), x.rest);
    Value half = loop_fma(f, small, x.half_power, loop_by(f, x.half_power, LOOP_SUB, 0.5));
    return add(f, half, half);
}

/* x = 2^exponent (1 + excess), with the last factor between the roots of 1/2 and 2. */
typedef struct {
    Value exponent, excess;
} Mantissa;

static Mantissa split_mantissa(LoopFunction *f, Value x) {
    const int root_half_bits = 0x3f3504f3;
    Value raised = loop_by(f, bits_of(f, x), LOOP_ADD, ONE_BITS - root_half_bits);
    Value exponent = loop_by(f, loop_by(f, raised, LOOP_SHR, FRACTION_BITS), LOOP_SUB, EXPONENT_BIAS);
    Value mantissa = from_bits(f, loop_by(f, loop_by(f, raised, LOOP_AND, FRACTION_MASK), LOOP_ADD, root_half_bits));
    Value excess = loop_by(f, mantissa, LOOP_SUB, 1);
    return (Mantissa){loop_convert(f, exponent, LOOP_F32), excess};
}

static Value log_of_normal(LoopFunction *f, Value x) {
    Mantissa m = split_mantissa(f, x);
    Value square = mul(f, m.excess, m.excess);
    return add_multiple(f, loop_fma(f, square, horner(f, &LOG1P_TAIL, 1, m.excess), m.excess), m.exponent, M_LN2);
}

/* `log` where x is positive and finite, and the logarithm's special values elsewhere. */
static Value mend_log(LoopFunction *f, Value x, Value log) {
    log = loop_select(f, loop_by(f, x, LOOP_LT, INFINITY), log, x);
    log = replace(f, log, loop_by(f, x, LOOP_LT, FLT_MIN), -INFINITY);
    return replace(f, log, loop_by(f, x, LOOP_LT, 0), NAN);
}

static Value log1p_of(LoopFunction *f, Value x) {
    Value sum = loop_by(f, x, LOOP_ADD, 1), lost = sub(f, x, loop_by(f, sum, LOOP_SUB, 1));
    Value correction = loop_binary(f, LOOP_DIV, lost, sum);
    return mend_log(f, sum, add(f, log_of_normal(f, sum), correction));
}

static Value sigmoid_of(LoopFunction *f, const Sigmoid *shape, Value x) {
    x = clamp(f, x, -shape->limit, shape->limit);
    Value square = mul(f, x, x), above = mul(f, x, horner(f, &shape->above, 1, square));
    return clamp(f, loop_binary(f, LOOP_DIV, above, horner(f, &shape->below, 1, square)), -1, 1);
}

static Value resized(LoopFunction *f, Value x, int lanes) {
    int picks[MAX_LANES];
    for (int i = 0; i < lanes; i++) picks[i] = i % loop_type(f, x).lanes;
    return loop_shuffle(f, x, NO_VALUE, picks, lanes);
}

/* By Markstein's steps from an estimate, which leaves the divider to an optimizer's division. It is correctly rounded
   from 2^-100 up. Below that it may be one place off, alike in vectors of any width. */
static Value root_of(LoopFunction *f, Value x) {
    Value estimate = loop_unary(f, LOOP_INVERSE_ROOT, resized(f, x, f->target.lanes));
    estimate = resized(f, estimate, loop_type(f, x).lanes);
    Value root = mul(f, x, estimate), half_inverse = loop_by(f, estimate, LOOP_MUL, 0.5);
    Value shortfall = loop_fma(f, loop_unary(f, LOOP_NEG, root), half_inverse, real(f, 0.5));
    root = loop_fma(f, root, shortfall, root);
    half_inverse = loop_fma(f, half_inverse, shortfall, half_inverse);
    root = loop_fma(f, loop_fma(f, loop_unary(f, LOOP_NEG, root), root, x), half_inverse, root);
    Value is_own_root = loop_binary(f, LOOP_EQ, mul(f, x, x), x);
    return loop_select(f, is_own_root, x, root);
}

/* The 32 bits of TURNS_PER_RADIAN that start at bit `position`, counted from its top. */
static Value turn_bits(LoopFunction *f, Value position) {
    Value word = loop_by(f, position, LOOP_SHR, 5), shift = loop_by(f, position, LOOP_AND, 31), pair[2];
    for (int k = 0; k < 2; k++) {
        pair[k] = whole(f, TURNS_PER_RADIAN[k]);
        for (int i = 1; i < 6; i++) {
            Value here = loop_by(f, word, LOOP_EQ, i);
            pair[k] = loop_select(f, here, whole(f, TURNS_PER_RADIAN[i + k]), pair[k]);
        }
    }
    Value high = loop_binary(f, LOOP_SHL, pair[0], shift), halved = loop_by(f, pair[1], LOOP_SHR, 1);
    return loop_binary(f, LOOP_OR, high, loop_binary(f, LOOP_SHR, halved, loop_by(f, shift, LOOP_XOR, 31)));
}

/* The same angle between -pi and pi, by Payne and Hanek's method: whole turns fall off the top of an i32. */
static Value reduce_huge_angle(LoopFunction *f, Value x) {
    Value bits = bits_of(f, loop_unary(f, LOOP_ABS, x));
    Value mantissa = loop_by(f, loop_by(f, bits, LOOP_AND, FRACTION_MASK), LOOP_OR, FRACTION_MASK + 1);
    Value position =
        loop_by(f, loop_by(f, bits, LOOP_SHR, FRACTION_BITS), LOOP_ADD, 32 - EXPONENT_BIAS - FRACTION_BITS);
    Value coarse = mul(f, mantissa, turn_bits(f, position));
    Value next_bits =
        loop_convert(f, loop_by(f, turn_bits(f, loop_by(f, position, LOOP_ADD, 32)), LOOP_SHR, 8), LOOP_F32);
    Value fine = loop_by(f, mul(f, loop_convert(f, mantissa, LOOP_F32), next_bits), LOOP_MUL, 0x1p-24);
    Value turn = loop_convert(f, add(f, coarse, loop_convert(f, fine, LOOP_I32)), LOOP_F32);
    Value angle = loop_by(f, turn, LOOP_MUL, 2 * M_PI * 0x1p-32);
    return flip_sign(f, angle, sign_bit_of(f, x));
}

static Value moderate_angle(LoopFunction *f, Value x) {
    Value size = loop_unary(f, LOOP_ABS, x), finite = loop_by(f, size, LOOP_LT, INFINITY);
    Value huge = loop_binary(f, LOOP_AND, finite, loop_binary(f, LOOP_LT, real(f, 8192), size));
    Value angle = loop_variable(f, x);
    loop_if(f, loop_unary(f, LOOP_ANY, huge));
    loop_set(f, angle, loop_select(f, huge, reduce_huge_angle(f, x), x));
    loop_end(f);
    return loop_get(f, angle);
}

/* sin(x + phase pi), as the sine of the distance to the nearest zero. */
static Value sine_of(LoopFunction *f, Value x, double phase) {
    x = moderate_angle(f, x);
    Value rounded = loop_by(f, add_multiple(f, real(f, phase), x, M_1_PI), LOOP_ADD, ROUNDER);
    Value zero = loop_by(f, loop_by(f, rounded, LOOP_SUB, ROUNDER), LOOP_SUB, phase);
    for (int i = 0; i < 3; i++) x = add_multiple(f, x, zero, -PI_PARTS[i]);
    Value square = mul(f, x, x), cube = mul(f, x, square);
    Value sine = clamp(f, loop_fma(f, cube, horner(f, &SIN_TAIL, 1, square), x), -1, 1);
    return flip_sign(f, sine, loop_by(f, bits_of(f, rounded), LOOP_SHL, 31));
}

/* A number held as a sum, for twice the precision. */
typedef struct {
    Value high, low;
} Pair;

/* `a` must be zero, or no smaller than `b`. */
static Pair exact_sum(LoopFunction *f, Value a, Value b) {
    Value high = add(f, a, b);
    return (Pair){high, sub(f, b, sub(f, high, a))};
}

/* By log(1 + u) = 2 atanh(s), with s = u / (2 + u) and so 2 s = u - u s. */
static Pair precise_log(LoopFunction *f, Value x) {
    Mantissa m = split_mantissa(f, x);
    Value divisor = loop_by(f, m.excess, LOOP_ADD, 2), s = loop_binary(f, LOOP_DIV, m.excess, divisor);
    Value remainder = add_multiple(f, m.excess, s, -2);
    remainder = loop_fma(f, loop_unary(f, LOOP_NEG, m.excess), s, remainder);
    Value square = mul(f, s, s), cube = mul(f, s, square), tail = mul(f, cube, horner(f, &TWICE_ATANH_TAIL, 1, square));
    tail = add_multiple(f, add_multiple(f, tail, loop_binary(f, LOOP_DIV, remainder, divisor), 2), m.exponent, LN2_LOW);
    Value octaves = loop_by(f, m.exponent, LOOP_MUL, LN2_HIGH);
    Pair lead = exact_sum(f, octaves, add(f, s, s));
    return exact_sum(f, lead.high, add(f, lead.low, tail));
}

static Value pow_of_size(LoopFunction *f, Value size, Value y) {
    Pair log = precise_log(f, size);
    Value high = mul(f, y, mend_log(f, size, log.high));
    Value low = loop_fma(f, y, log.low, loop_fma(f, y, log.high, loop_unary(f, LOOP_NEG, high)));
    Value in_range = loop_by(f, loop_unary(f, LOOP_ABS, high), LOOP_LT, 100);
    Exponent exponent = split_exponent(f, high);
    exponent.rest = add(f, exponent.rest, loop_select(f, in_range, low, real(f, 0)));
    Value power = exp_of(f, exponent);
    power = replace(f, power, loop_by(f, y, LOOP_EQ, 0), 1);
    return replace(f, power, loop_by(f, size, LOOP_EQ, 1), 1);
}

static Value is_fraction(LoopFunction *f, Value y) {
    return loop_binary(f, LOOP_NE, loop_apply(f, OP_FLOOR, DTYPE_F32, &y), y);
}

static Value pow_of(LoopFunction *f, Value x, Value y) {
    Value size = loop_unary(f, LOOP_ABS, x), power = pow_of_size(f, size, y);
    Value not_even = is_fraction(f, loop_by(f, y, LOOP_MUL, 0.5)), fraction = is_fraction(f, y);
    Value odd = loop_binary(f, LOOP_AND, not_even, loop_by(f, fraction, LOOP_XOR, true));
    power = loop_select(f, odd, flip_sign(f, power, sign_bit_of(f, x)), power);
    Value negative = loop_by(f, x, LOOP_LT, 0), finite = loop_by(f, size, LOOP_LT, INFINITY);
    return replace(f, power, loop_binary(f, LOOP_AND, fraction, loop_binary(f, LOOP_AND, negative, finite)), NAN);
}

static Value parameter(LoopFunction *f, int number, int lanes) {
    return loop_append(f, (Instruction){CODE_PARAMETER, 0, LOOP_F32, lanes, .number = number});
}

static Value evaluate(LoopFunction *f, Op op, int lanes) {
    Value x = parameter(f, 0, lanes);
    switch (op) {
    case OP_SQRT: return root_of(f, x);
    case OP_EXP: return exp_of(f, split_exponent(f, x));
    case OP_EXPM1: return expm1_of(f, split_exponent(f, x));
    case OP_LOG: return mend_log(f, x, log_of_normal(f, x));
    case OP_LOG1P: return log1p_of(f, x);
    case OP_SIN: return sine_of(f, x, 0);
    case OP_COS: return sine_of(f, x, 0.5);
    case OP_TANH: return sigmoid_of(f, &TANH, x);
    case OP_ERF: return sigmoid_of(f, &ERF, x);
    default: return pow_of(f, x, parameter(f, 1, lanes));
    }
}

LoopFunction *loop_maths(Arena *arena, const Target *target, Op op, int lanes) {
    LoopFunction *f = loop_function(arena, target, op_name(op));
    f->result = evaluate(f, op, lanes);
    return f;
}
