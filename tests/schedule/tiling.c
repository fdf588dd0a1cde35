/* Tiles, blocks, and the memory that follows from them. */
#include "codegen/schedule/tile/grid.h"
#include "tests/schedule/planned.h"

TestSuite(tiling, .timeout = 120);

static void expect_all_cores_busy(const char *path, const char *define) {
    Planned planned = plan(path, define, MANY_CORES);
    double shared = 0;
    EACH (kernel, planned.schedule->kernels) shared += kernel_tiles(*kernel) >= MANY_CORES ? kernel_flops(*kernel) : 0;
    cr_expect_geq(shared, 0.9 * flops_of(planned.schedule), "%s", path);
    release(planned);
}

Test(tiling, a_batch_of_one_or_two_rows_fills_many_cores) {
    expect_all_cores_busy(MODEL("convolution"), "width=32");
    expect_all_cores_busy(FIELD("lora"), NULL);
}

Test(tiling, a_map_does_not_follow_a_product_whose_tiles_it_would_make_few) {
    expect_all_cores_busy(MODEL("flattened"), NULL);
}

Test(tiling, a_job_is_cut_along_several_axes_where_one_is_too_short) {
    Planned planned = plan(MODEL("convolution"), NULL, 64);
    int most = 0;
    EACH (kernel, planned.schedule->kernels)
        if (parallel_cuts(*kernel) > most) most = parallel_cuts(*kernel);
    cr_expect_geq(most, 2);
    release(planned);
}

Test(tiling, rows_that_are_enough_are_not_cut_further_for_a_slight_gain) {
    Planned planned = plan(MODEL("graph_attention"), NULL, FEW_CORES);
    cr_expect_leq(schedule_stages(planned.schedule), 6);
    release(planned);
}

Test(tiling, vectors_along_the_rows_allow_small_tiles_that_take_their_gradients_along) {
    Planned planned = plan(MODEL("short_sequences"), NULL, FEW_CORES);
    cr_expect_leq(planned.schedule->scratch_bytes, 10e6);
    cr_expect_leq(planned.schedule->temporary_bytes, 20e6);
    release(planned);
}

Test(tiling, a_deep_product_is_summed_in_blocks_that_carry_their_totals) {
    Planned planned = plan(MODEL("frozen"), NULL, FEW_CORES);
    int blocked = 0;
    EACH (member, planned.schedule->kernels) {
        const Kernel *kernel = *member;
        if (!kernel_is_contraction(kernel) || kernel->loops.dims[kernel->loops.rank - 1] != 4096) continue;
        cr_expect_eq(kernel->leaf->parent->kind, TREE_REDUCTION);
        cr_expect_leq(kernel_box(kernel, kernel->cuts.count).dims[kernel->loops.rank - 1], 1024);
        cr_expect_eq(kernel->accesses.items[kernel->carried]->tensor->storage, STORAGE_SCRATCH);
        blocked++;
    }
    cr_expect_eq(blocked, 1);
    release(planned);
}

Test(tiling, passes_over_a_large_product_take_smaller_tiles_than_it_does) {
    Planned planned = plan(MODEL("word_model"), NULL, FEW_CORES);
    int passes = 0;
    EACH (member, planned.schedule->kernels) {
        const Kernel *kernel = *member;
        if (!comes_from(kernel, "cross_entropy") || shape_elements(&kernel->loops) < 1000000) continue;
        Shape tile = kernel_tile(kernel);
        cr_expect_leq(shape_elements(&tile), 100000);
        passes++;
    }
    cr_expect_geq(passes, 4);
    cr_expect_leq(kernel_tiles(largest_product(planned.schedule)), 32);
    release(planned);
}

Test(tiling, a_grid_keeps_the_sizes_that_suit_every_member) {
    Grid rows = {1, {{.parts = 1024, .least = 128, .most = 1024}}}, sequences = {1, {{16, 1, 16}}};
    cr_assert(grid_narrow(&rows, &sequences));
    cr_expect_eq(rows.loops[0].parts, 16);
    cr_expect_eq(rows.loops[0].least, 2);
    cr_expect_eq(grid_most_tiles(&rows), 8);
    cr_expect_not(grid_narrow(&rows, &(Grid){1, {{16, 1, 1}}}));
    cr_expect_not(grid_narrow(&sequences, &(Grid){0}));
}

Test(tiling, what_stays_in_a_tile_is_stored_at_its_level_and_has_its_size) {
    Planned planned = plan(WORKLOAD("gpt"), NULL, MANY_CORES);
    int shrunk = 0;
    EACH (member, planned.schedule->tensors) {
        const Tensor *tensor = *member;
        if (tensor->storage != STORAGE_SCRATCH) cr_expect_eq(tensor->level, planned.schedule->root);
        else shrunk += tensor->level->kind == TREE_PARALLEL && tensor->shape.rank == 4 && tensor->shape.dims[0] == 1;
    }
    cr_expect_gt(shrunk, 4, "attention's scores should be kept for one sequence at a time");
    release(planned);
}

Test(tiling, temporaries_share_memory) {
    Planned planned = plan(WORKLOAD("separable"), NULL, FEW_CORES);
    uint64_t apart = 0;
    EACH (tensor, planned.schedule->tensors)
        if ((*tensor)->storage == STORAGE_TEMPORARY && (*tensor)->accesses.count)
            apart += (uint64_t)(*tensor)->layout->elements * sizeof(float);
    cr_expect_lt(planned.schedule->temporary_bytes, apart);
    release(planned);
}

/* The loss is a sum of a few long chunks, and the rows that it sums come from a long chain of products. */
Test(tiling, a_cheap_kernel_does_not_force_large_tiles_on_a_job) {
    Planned planned = plan(FIELD("context"), NULL, FEW_CORES);
    cr_expect_lt(planned.schedule->scratch_bytes, 4 << 20);
    release(planned);
}
