/* Every elementwise operation on every target, against the graph's own meaning in double precision. */
#include "machine.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>

TestSuite(maths, .timeout = 300);

enum { POINTS = 1 << 15 };

typedef struct {
    Op op;
    double ulps;
    double absolute; /* also allowed, where the result is a small difference of large numbers */
    double scale;    /* of the arguments that matter most */
} Accuracy;

static const Accuracy BOUNDS[] = {
    {OP_EXP, 3.5, 0, 90},     {OP_EXPM1, 3, 0, 20},     {OP_LOG, 2.5, 0, 3},   {OP_LOG1P, 2.5, 0, 2},
    {OP_SIN, 2.5, 3e-9, 100}, {OP_COS, 2.5, 3e-9, 100}, {OP_TANH, 7, 0, 11},   {OP_ERF, 8, 0, 5},
    {OP_POW, 4, 0, 12},       {OP_NEG, 0, 0, 9},        {OP_ABS, 0, 0, 9},     {OP_FLOOR, 0, 0, 9},
    {OP_SQRT, 0.5, 0, 9},     {OP_ADD, 0.5, 0, 9},      {OP_SUB, 0.5, 0, 9},   {OP_MUL, 0.5, 0, 9},
    {OP_DIV, 0.5, 0, 9},      {OP_MAXIMUM, 0, 0, 9},    {OP_MINIMUM, 0, 0, 9},
};
enum { BOUND_COUNT = sizeof BOUNDS / sizeof *BOUNDS };

static const float SPECIAL[] = {0,       -0.0F,    1,       -1,       2,         -2,      0.5F,    -0.5F,
                                3,       -3,       100,     -100,     88.7F,     88.73F,  -87,     -104,
                                1e10F,   -1e10F,   0x1p31F, -0x1p31F, 1e-30F,    -1e-30F, 0x1p24F, 8388607.5F,
                                FLT_MAX, -FLT_MAX, FLT_MIN, INFINITY, -INFINITY, NAN};
enum { SPECIAL_COUNT = sizeof SPECIAL / sizeof *SPECIAL };

/* Every pair of special values, then by turns any normal float and one within `scale`. */
static float argument(int point, int which, double scale) {
    if (point < SPECIAL_COUNT * SPECIAL_COUNT) return SPECIAL[which ? point / SPECIAL_COUNT : point % SPECIAL_COUNT];
    uint32_t bits = hash_words(2 * point + which, 0x9e3779b9);
    float any = 0;
    memcpy(&any, &bits, sizeof any);
    return (point >> which) % 2 && isnormal(any) ? any : (float)(scale * (int32_t)bits * 0x1p-31);
}

/* Rows `first` and the next are the operands, and the one after is the result. */
static void apply_to_rows(const Probe *p, Op op, DType from, DType to, int first) {
    int lanes = p->target.lanes;
    Value source = from == DTYPE_F32 ? p->reals : p->wholes, args[2];
    Value point = loop_for(p->f, loop_index(p->f, 0), loop_index(p->f, POINTS), lanes);
    for (int k = 0; k < 2; k++) args[k] = loop_load(p->f, run_of(p, source, point, (first + k) * POINTS, lanes));
    Value result = loop_apply(p->f, op, to, args);
    loop_store(p->f, run_of(p, to == DTYPE_F32 ? p->reals : p->wholes, point, (first + 2) * POINTS, lanes), result);
    loop_end(p->f);
}

/* Without FMA, a power's exponent y log x is rounded once, which the result magnifies. */
static double allowed_error(const Accuracy *bound, const Target *target, double x, double exact) {
    double ulps = bound->ulps, absolute = bound->absolute;
    if (bound->op == OP_POW && !target->fused_multiply_add) ulps += 2 * fabs(log(fabs(exact)));
    if (bound->op == OP_SQRT && target->estimates_roots && x < 0x1p-100) ulps = 1;
    if (absolute && fabs(x) > 8192) absolute = 4e-7;
    return ldexp(ulps, ilogb(exact) - 23) + absolute;
}

static bool is_close(const Accuracy *bound, const Target *target, double x, double exact, float found) {
    if (isnan(exact)) return isnan(found);
    if (found == (float)exact) return true;
    if (fabs(exact) < 2 * FLT_MIN) return fabsf(found) < 2 * FLT_MIN;
    return isfinite(exact) && fabs(found - exact) <= allowed_error(bound, target, x, exact);
}

static void check_bounds(const Target *target) {
    Arena arena = {0};
    Probe probe = probe_new(&arena, target);
    float(*rows)[3][POINTS] = arena_alloc(&arena, BOUND_COUNT * sizeof *rows);
    for (int b = 0; b < BOUND_COUNT; b++) {
        for (int i = 0; i < 2 * POINTS; i++) rows[b][i % 2][i / 2] = argument(i / 2, i % 2, BOUNDS[b].scale);
        apply_to_rows(&probe, BOUNDS[b].op, DTYPE_F32, DTYPE_F32, 3 * b);
    }
    probe_run(&probe, rows, BOUND_COUNT * sizeof *rows);
    for (int b = 0; b < BOUND_COUNT; b++)
        for (int i = 0; i < POINTS; i++) {
            double x = rows[b][0][i], y = rows[b][1][i], exact = op_evaluate(BOUNDS[b].op, DTYPE_F32, x, y, 0);
            if (is_close(&BOUNDS[b], target, x, exact, rows[b][2][i])) continue;
            cr_expect_fail("%s: %s(%.9g, %.9g) is %.9g, not %.9g", target->name, op_name(BOUNDS[b].op), x, y,
                           rows[b][2][i], exact);
            break;
        }
    arena_free(&arena);
}

Test(maths, floats_are_within_their_bounds) {
    Target target;
    for (int i = 0; runnable_target(i, &target); i++) check_bounds(&target);
}

Test(maths, a_mask_hides_the_quotient_of_lanes_that_were_not_loaded) {
    Target target;
    for (int i = 0; runnable_target(i, &target); i++) {
        Arena arena = {0};
        Probe p = probe_new(&arena, &target);
        LoopFunction *f = p.f;
        Value first = loop_binary(f, LOOP_LT, loop_lane_numbers(f, 4), loop_constant(f, (LoopType){LOOP_I32, 1}, 1));
        Value a = loop_load(f, (LoopAddress){p.reals, loop_index(f, 0), .lanes = 4, .mask = first});
        Value b = loop_load(f, (LoopAddress){p.reals, loop_index(f, 1), .lanes = 4, .mask = first});
        Value zero = loop_constant(f, loop_type(f, a), 0), quotient = loop_binary(f, LOOP_DIV, a, b);
        Value kept = loop_select(f, first, loop_select(f, loop_binary(f, LOOP_EQ, a, a), quotient, zero), zero);
        loop_store(f, (LoopAddress){p.reals, loop_index(f, 0), .lanes = 4, .stride = 1}, kept);
        float values[4] = {6, 2, 1, 1};
        probe_run(&p, values, sizeof values);
        cr_expect(values[0] == 3 && values[1] == 0 && values[2] == 0 && values[3] == 0, "%s", target.name);
        arena_free(&arena);
    }
}

typedef struct {
    Op op;
    DType from, to;
} Exact;

static const Exact EXACT[] = {
    {OP_CAST, DTYPE_F32, DTYPE_I32},    {OP_CAST, DTYPE_I32, DTYPE_F32},    {OP_LT, DTYPE_F32, DTYPE_I32},
    {OP_LE, DTYPE_F32, DTYPE_I32},      {OP_EQ, DTYPE_F32, DTYPE_I32},      {OP_NE, DTYPE_F32, DTYPE_I32},
    {OP_LT, DTYPE_I32, DTYPE_I32},      {OP_LE, DTYPE_I32, DTYPE_I32},      {OP_NEG, DTYPE_I32, DTYPE_I32},
    {OP_ABS, DTYPE_I32, DTYPE_I32},     {OP_ADD, DTYPE_I32, DTYPE_I32},     {OP_SUB, DTYPE_I32, DTYPE_I32},
    {OP_MUL, DTYPE_I32, DTYPE_I32},     {OP_AND, DTYPE_I32, DTYPE_I32},     {OP_HASH, DTYPE_I32, DTYPE_I32},
    {OP_MAXIMUM, DTYPE_I32, DTYPE_I32}, {OP_MINIMUM, DTYPE_I32, DTYPE_I32},
};
enum { EXACT_COUNT = sizeof EXACT / sizeof *EXACT };

typedef union {
    float real;
    int32_t whole;
} Word;

static double value_of(Word word, DType dtype) { return dtype == DTYPE_F32 ? (double)word.real : word.whole; }

static void check_exact(const Target *target) {
    Arena arena = {0};
    Probe probe = probe_new(&arena, target);
    Word(*rows)[3][POINTS] = arena_alloc(&arena, EXACT_COUNT * sizeof *rows);
    for (int c = 0; c < EXACT_COUNT; c++) {
        for (int i = 0; i < 2 * POINTS; i++) rows[c][i % 2][i / 2].real = argument(i / 2, i % 2, 9);
        apply_to_rows(&probe, EXACT[c].op, EXACT[c].from, EXACT[c].to, 3 * c);
    }
    probe_run(&probe, rows, EXACT_COUNT * sizeof *rows);
    for (int c = 0; c < EXACT_COUNT; c++)
        for (int i = 0; i < POINTS; i++) {
            double x = value_of(rows[c][0][i], EXACT[c].from), y = value_of(rows[c][1][i], EXACT[c].from);
            double exact = op_evaluate(EXACT[c].op, EXACT[c].to, x, y, 0), found = value_of(rows[c][2][i], EXACT[c].to);
            if (found == (EXACT[c].to == DTYPE_F32 ? (float)exact : exact)) continue;
            cr_expect_fail("%s: %s(%.10g, %.10g) is %.10g, not %.10g", target->name, op_name(EXACT[c].op), x, y, found,
                           exact);
            break;
        }
    arena_free(&arena);
}

Test(maths, integers_and_comparisons_are_exact) {
    Target target;
    for (int i = 0; runnable_target(i, &target); i++) check_exact(&target);
}
