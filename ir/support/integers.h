#ifndef NNC_IR_INTEGERS_H
#define NNC_IR_INTEGERS_H

#include <stdint.h>

static inline int64_t min_of(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_of(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }
static inline int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/* The largest that is at most `limit`, and at least 1. */
static inline int power_of_two_within(int64_t limit) {
    return 1 << (63 - __builtin_clzll((uint64_t)min_of(max_of(limit, 1), INT32_MAX)));
}

static inline int64_t gcd_of(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

#endif
