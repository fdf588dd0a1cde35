/* Preparing a graph, and grouping it into kernels. */
#include "tests/schedule/planned.h"

TestSuite(fusing, .timeout = 120);

/* The forward pass of both layers, the weights' gradients, and one gradient of an input. */
static double direct_flops(int width, int stride) {
    return 2.0 * (2 * 64 * 64) * 9 * width * width * (2 + 3.0 / (stride * stride));
}

static bool is_masked_product(const Kernel *kernel) {
    return kernel_is_contraction(kernel) &&
           (kernel_factor(kernel, 0)->mask != NO_TERM || kernel_factor(kernel, 1)->mask != NO_TERM);
}

static bool copies_an_activation(const Kernel *kernel) {
    return kernel_is_copy(kernel) && kernel->accesses.items[0]->tensor->storage != STORAGE_VARIABLE &&
           kernel_results(kernel) >= 64 * 64;
}

Test(fusing, an_operand_is_computed_inside_its_padding) {
    Planned planned = plan(MODEL("convolution"), NULL, FEW_CORES);
    cr_expect_eq(count_kernels(planned.schedule, is_masked_product), 0);
    cr_expect_eq(count_kernels(planned.schedule, copies_an_activation), 0);
    cr_expect_eq(flops_of(planned.schedule), direct_flops(8, 1));
    release(planned);
}

static bool has_zero_taps(const Kernel *kernel) {
    return kernel_is_contraction(kernel) && kernel->loops.rank > 7; /* it would loop over the phases */
}

Test(fusing, a_strided_gradient_skips_the_taps_that_a_phase_lacks) {
    Planned planned = plan(MODEL("convolution"), "stride=2", FEW_CORES);
    cr_expect_eq(count_kernels(planned.schedule, has_zero_taps), 0);
    cr_expect_leq(flops_of(planned.schedule), 1.01 * direct_flops(8, 2));
    release(planned);
}

Test(fusing, a_wide_convolution_takes_fewer_products_by_winograd) {
    Planned planned = plan(MODEL("convolution"), "width=64", FEW_CORES);
    cr_expect_leq(flops_of(planned.schedule), 0.6 * direct_flops(64, 1));
    release(planned);
}

Test(fusing, winograd_serves_any_long_filter_and_merged_rows) {
    static const int TAPS[] = {3, 4, 5, 7, 15};
    for (size_t t = 0; t < sizeof TAPS / sizeof *TAPS; t++) {
        char taps[16];
        snprintf(taps, sizeof taps, "taps=%d", TAPS[t]);
        Planned planned = plan(MODEL("text_filter"), taps, FEW_CORES);
        double direct = 3 * 2.0 * 8 * 128 * 128 * TAPS[t] * (101 - TAPS[t]); /* forward, and both gradients */
        cr_expect_leq(flops_of(planned.schedule), 0.65 * direct, "%s", taps);
        release(planned);
    }
}

static bool measures_a_temporary(const Kernel *kernel) {
    return finds_magnitude(kernel) && !reads_peaks(kernel) && kernel->accesses.items[0]->after.count &&
           kernel->accesses.items[0]->after.items[0]->kernel->kind == KERNEL_REDUCE &&
           shape_elements(&kernel->loops) > 1000;
}

static void expect_peaks(const Schedule *schedule) {
    cr_expect_gt(count_kernels(schedule, reads_peaks), 0);
    cr_expect_eq(count_kernels(schedule, measures_a_temporary), 0);
}

Test(fusing, the_guard_takes_no_pass_over_what_a_kernel_computes) {
    on_each_target(WORKLOAD("mlp"), expect_peaks);
    on_each_target(WORKLOAD("gpt"), expect_peaks);
}

Test(fusing, a_batch_norm_takes_two_stages_each_way) {
    enum { NORMS = 21 };
    Planned planned = plan(FIELD("resnet"), NULL, FEW_CORES);
    cr_expect_leq(schedule_stages(planned.schedule), 4 * NORMS + 8);
    release(planned);
}

static bool is_scatter(const Kernel *kernel) { return kernel->kind == KERNEL_SCATTER; }

Test(fusing, a_long_scatter_is_shared_among_tiles) {
    Planned planned = plan(FIELD("grid"), NULL, MANY_CORES);
    cr_assert_eq(count_kernels(planned.schedule, is_scatter), 1);
    EACH (kernel, planned.schedule->kernels)
        if (is_scatter(*kernel)) cr_expect_geq(kernel_tiles(*kernel), 4);
    release(planned);
}

Test(fusing, the_gradient_of_a_large_table_is_never_stored) {
    enum { TABLE_ELEMENTS = 30522 * 384 };
    Planned planned = plan(FIELD("bert"), NULL, FEW_CORES);
    EACH (tensor, planned.schedule->tensors)
        if ((*tensor)->storage != STORAGE_VARIABLE && (*tensor)->accesses.count)
            cr_expect_lt(shape_elements(&(*tensor)->shape), TABLE_ELEMENTS);
    release(planned);
}
