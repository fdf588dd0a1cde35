/* Layouts, packs and chunks, which follow from the shapes alone. */
#include "codegen/schedule/cpu/cpu.h"
#include "codegen/schedule/tree/shrinkage.h"
#include "tests/schedule/planned.h"

TestSuite(arranging, .timeout = 120);

static void expect_channels_last(const Schedule *schedule) {
    enum { CHANNELS = 16, LONG = 1000 };
    int signals = 0;
    EACH (member, schedule->tensors) {
        const Tensor *tensor = *member;
        const int *dims = tensor->shape.dims;
        if (tensor->storage != STORAGE_TEMPORARY || !tensor->accesses.count || dims[1] != CHANNELS || dims[2] < LONG)
            continue;
        cr_expect_eq(tensor->layout->inner, 1);
        signals++;
    }
    cr_expect_gt(signals, 10);
}

Test(arranging, signals_lie_channels_last_from_end_to_end) { on_each_target(FIELD("wavenet"), expect_channels_last); }

static bool reads_a_pack(const Kernel *kernel) {
    EACH (access, kernel->accesses)
        if ((*access)->tensor->storage == STORAGE_PACKED) return true;
    return false;
}

Test(arranging, a_frozen_weight_is_packed_outside_the_step) {
    Planned planned = plan(MODEL("frozen"), NULL, FEW_CORES);
    cr_expect_eq(count_kernels(planned.schedule, reads_a_pack), 1);
    cr_expect_eq(planned.instance->build->plan.packing_stages, 1);
    release(planned);

    planned = plan(WORKLOAD("wide"), NULL, FEW_CORES);
    cr_expect_eq(count_kernels(planned.schedule, reads_a_pack), 0);
    cr_expect_eq(planned.instance->build->plan.packing_stages, 0);
    release(planned);
}

static bool is_split(const Kernel *kernel) { return split_axes(kernel); }

static bool splits_a_row(const Kernel *kernel) {
    return split_axes(kernel) & axis_set(kernel->vector_axis) && kernel->rank;
}

Test(arranging, sums_over_the_batch_are_split_and_sums_along_rows_are_not) {
    Planned planned = plan(WORKLOAD("gpt"), NULL, FEW_CORES);
    cr_expect_gt(count_kernels(planned.schedule, is_split), 10);
    cr_expect_eq(count_kernels(planned.schedule, splits_a_row), 0);
    release(planned);
}

static bool has_unequal_chunks(const Kernel *kernel) {
    return kernel->loops.rank > kernel->rank && kernel->loops.dims[kernel->rank] == 24 &&
           24 % kernel->chunk.dims[kernel->rank];
}

static bool has_three_chunks(const Kernel *kernel) {
    return is_split(kernel) && kernel_last_store(kernel)->tensor->shape.dims[0] == 3;
}

Test(arranging, the_chunks_of_a_short_batch_can_be_shared_by_two_cores) {
    Planned planned = plan(NNC_SOURCE_DIR "/tests/bench/untuned/mixer.lua", NULL, FEW_CORES);
    cr_expect_gt(count_kernels(planned.schedule, is_split), 10);
    cr_expect_eq(count_kernels(planned.schedule, has_unequal_chunks), 0);
    cr_expect_eq(count_kernels(planned.schedule, has_three_chunks), 0);
    release(planned);
}

/* All that decides the order of its sums. */
static uint64_t hash_of_sums(const char *path, int cores) {
    Planned planned = plan(path, NULL, cores);
    uint64_t hash = 0;
    EACH (member, planned.schedule->kernels) {
        const Kernel *kernel = *member;
        if (reads_peaks(kernel)) continue;
        hash = hash_bytes(hash + (uint64_t)kernel->vector_axis, &kernel->chunk, sizeof kernel->chunk);
        hash += kernel->spread & split_axes(kernel); /* which says where its chunks start in a short batch */
        EACH (cut, kernel->cuts)
            if (cut->kind == TREE_REDUCTION) hash = hash_bytes(hash, cut, sizeof *cut);
    }
    release(planned);
    return hash;
}

Test(arranging, the_order_of_sums_does_not_depend_on_the_cores) {
    static const char *const PATHS[] = {WORKLOAD("cnn"), WORKLOAD("wide"), FIELD("pinn")};
    for (size_t p = 0; p < sizeof PATHS / sizeof *PATHS; p++) {
        uint64_t alone = hash_of_sums(PATHS[p], 1);
        cr_expect_eq(hash_of_sums(PATHS[p], 3), alone);
        cr_expect_eq(hash_of_sums(PATHS[p], MANY_CORES), alone);
    }
}

static void expect_filters_in_order(const Schedule *schedule) {
    int filters = 0;
    EACH (member, schedule->kernels) {
        const Kernel *kernel = *member;
        if (!is_outer_product(kernel) || kernel->loops.rank - kernel->rank != 2 || kernel_flops(kernel) < 1e8) continue;
        Addressing filter = access_addressing(kernel_factor(kernel, shared_factor(kernel)));
        cr_expect_eq(filter.steps[innermost_axis(kernel->loops.dims, reduced_axes(kernel))], filter.block);
        filters++;
    }
    cr_expect_geq(filters, 3);
}

Test(arranging, a_transformed_filter_is_stored_in_the_order_that_its_product_reads) {
    Planned planned = plan(MODEL("convolution"), "width=128", FEW_CORES);
    expect_filters_in_order(planned.schedule);
    release(planned);
}

static bool transposes_an_image(const Kernel *kernel) {
    return is_transposition(kernel) && kernel->accesses.items[0]->tensor->shape.rank == 5 && shrinking_axes(kernel);
}

Test(arranging, a_transformed_filter_keeps_the_vectors_along_its_channels) {
    Planned planned = plan(FIELD("unet"), NULL, FEW_CORES);
    cr_expect_eq(count_kernels(planned.schedule, transposes_an_image), 0);
    release(planned);
}
