#include "helpers.h"

#include <math.h>

RUNTIME_SUITE(sparse);

#define ADDS(call) cr_assert_eq(call, NNC_OK)

typedef struct {
    const nnc_sparse_item *items;
    size_t count;
} Listed;

static Listed list(nnc_sparse *sparse) {
    Listed listed;
    cr_assert_eq(nnc_sparse_list(sparse, &listed.items, &listed.count), NNC_OK);
    return listed;
}

Test(sparse, sums_terms_and_lists_them_in_order) {
    nnc_sparse *sparse = nnc_sparse_new();
    cr_assert_eq(list(sparse).count, 0);
    ADDS(nnc_sparse_add(sparse, INT64_MAX, -3));
    ADDS(nnc_sparse_add(sparse, 4, 0));
    ADDS(nnc_sparse_add(sparse, 0, 2.5));
    ADDS(nnc_sparse_add_log(sparse, 0, log(4), log(1.5)));
    Listed listed = list(sparse);
    cr_assert(listed.count == 3 && listed.items[0].index == 0 && listed.items[2].index == INT64_MAX);
    cr_assert_float_eq(listed.items[0].value, 5, 1e-14);
    cr_assert_eq(listed.items[1].value, 0);
    cr_assert_float_eq(listed.items[2].value, -3, 1e-14);
    nnc_sparse_free(sparse);
}

Test(sparse, terms_beyond_a_double_cancel) {
    nnc_sparse *sparse = nnc_sparse_new();
    for (int twice = 0; twice < 2; twice++) {
        ADDS(nnc_sparse_add_log(sparse, 0, 900, -INFINITY));
        ADDS(nnc_sparse_add_log(sparse, 0, -INFINITY, 900));
    }
    ADDS(nnc_sparse_add_log(sparse, 1, -900, -900));
    ADDS(nnc_sparse_add_log(sparse, 2, 0, -900));
    ADDS(nnc_sparse_add_log(sparse, 3, 720, 720 + 0x1p-30));
    const nnc_sparse_item *items = list(sparse).items;
    cr_assert(items[0].value == 0 && items[1].value == 0 && items[2].value == 1);
    cr_assert_float_eq(items[3].value / (exp(360) * 0x1p-30 * exp(360)), -1, 1e-8);
    nnc_sparse_free(sparse);
}

Test(sparse, bad_terms_change_nothing) {
    nnc_sparse *sparse = nnc_sparse_new();
    const double bad[] = {NAN, INFINITY};
    for (int b = 0; b < 2; b++) {
        cr_assert_eq(nnc_sparse_add(sparse, 1, bad[b]), NNC_INVALID);
        cr_assert_eq(nnc_sparse_add(sparse, 1, -bad[b]), NNC_INVALID);
        cr_assert_eq(nnc_sparse_add_log(sparse, 1, bad[b], 0), NNC_INVALID);
        cr_assert_eq(nnc_sparse_add_log(sparse, 1, 0, bad[b]), NNC_INVALID);
        cr_assert(strstr(nnc_sparse_error(sparse), b ? "index 1 is infinite" : "index 1 is NaN"));
    }
    cr_assert_eq(nnc_sparse_add(sparse, -1, 1), NNC_INVALID);
    cr_assert_eq(nnc_sparse_add(NULL, 1, 1), NNC_INVALID);
    cr_assert_eq(nnc_sparse_union(sparse, &sparse, 1, 1), NNC_INVALID);
    cr_assert_eq(nnc_sparse_union(sparse, NULL, 1, 1), NNC_INVALID);
    ADDS(nnc_sparse_union(sparse, NULL, 0, 1));
    cr_assert_eq(list(sparse).count, 0);
    nnc_sparse_free(sparse);
}

Test(sparse, a_union_has_the_same_bits_on_any_threads) {
    enum { PARTS = 9, INDICES = 6000 };
    static double expected[INDICES];
    nnc_sparse *parts[PARTS], *alone = nnc_sparse_new();
    for (int p = 0; p < PARTS; p++) {
        parts[p] = nnc_sparse_new();
        for (int i = 0; i < INDICES; i += 1 + p % 2) {
            expected[i] += sin(i * PARTS + p);
            nnc_sparse_add(parts[p], i * 1024, sin(i * PARTS + p));
        }
    }
    ADDS(nnc_sparse_union(alone, parts, PARTS, 1));
    Listed sums = list(alone);
    cr_assert_eq(sums.count, INDICES);
    for (int i = 0; i < INDICES; i++) cr_assert_float_eq(sums.items[i].value, expected[i], 1e-12);
    for (int threads = 2; threads < 40; threads += threads / 2) {
        nnc_sparse *sum = nnc_sparse_new();
        ADDS(nnc_sparse_union(sum, parts, PARTS, threads));
        cr_assert_arr_eq(list(sum).items, sums.items, INDICES * sizeof *sums.items);
        nnc_sparse_free(sum);
    }
    for (int p = 0; p < PARTS; p++) nnc_sparse_free(parts[p]);
    nnc_sparse_free(alone);
}
