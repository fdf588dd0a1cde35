/* What the builder folds, seen through the printer. */
#include "machine.h"

#include <criterion/criterion.h>

static Arena arena;
static Probe p;

static void set_up(void) {
    Target target = target_host();
    p = probe_new(&arena, &target);
}

static void tear_down(void) { arena_free(&arena); }

TestSuite(builder, .init = set_up, .fini = tear_down, .timeout = 300);

static Value by(Value a, LoopBinary op, double number) {
    return loop_binary(p.f, op, a, loop_constant(p.f, loop_type(p.f, a), number));
}

static void expect_listing(const char *expected) {
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    loop_print(p.f, out);
    fclose(out);
    cr_expect_str_eq(text, expected, "%s", text);
}

Test(builder, a_sums_constant_moves_to_its_end) {
    Value tile = loop_tile(p.f), expected = by(by(tile, LOOP_MUL, 4), LOOP_ADD, 10);
    cr_expect_eq(by(by(by(tile, LOOP_ADD, 3), LOOP_MUL, 4), LOOP_SUB, 2), expected);
}

Test(builder, floats_fold_only_where_every_value_agrees) {
    Value x = loop_load(p.f, run_of(&p, p.reals, NO_VALUE, 0, 1));
    cr_expect_eq(by(x, LOOP_MUL, 1), x);
    cr_expect_eq(by(x, LOOP_SUB, 0), x);
    cr_expect_neq(by(x, LOOP_ADD, 0), x, "-0 + 0 is 0");
    cr_expect_neq(by(x, LOOP_MUL, 0), loop_constant(p.f, loop_type(p.f, x), 0), "NaN * 0 is NaN");
}

Test(builder, integers_wrap) {
    int64_t number = 0;
    cr_assert(loop_known(p.f, by(loop_constant(p.f, (LoopType){LOOP_I32, 4}, INT32_MAX), LOOP_ADD, 1), &number));
    cr_expect_eq(number, INT32_MIN);
}

Test(builder, a_value_is_reused_only_while_it_is_in_scope) {
    Value tile = loop_tile(p.f);
    loop_if(p.f, by(tile, LOOP_LT, 2));
    Value inside = by(tile, LOOP_MUL, 3);
    cr_expect_eq(by(tile, LOOP_MUL, 3), inside);
    loop_end(p.f);
    cr_expect_neq(by(tile, LOOP_MUL, 3), inside);
}

Test(builder, blocks_that_run_once_or_never_and_unused_values_leave_no_trace) {
    Value tile = loop_tile(p.f);
    for (int length = 0; length <= 2; length++) {
        Value at = loop_for(p.f, tile, by(tile, LOOP_ADD, length), 1);
        loop_load(p.f, run_of(&p, p.reals, at, 0, 1));
        loop_store(p.f, run_of(&p, p.wholes, at, 0, 1), loop_constant(p.f, (LoopType){LOOP_I32, 1}, length));
        loop_end(p.f);
    }
    expect_listing("kernel probe\n"
                   "  %2: i32 = arena #1\n"
                   "  %4: index = tile\n"
                   "  store %2[%4], 1\n"
                   "  %14: index = add %4, 2\n"
                   "  %15: index = for %4, %14 by 1\n"
                   "    store %2[%15], 2\n"
                   "  end\n"
                   "end\n");
}
