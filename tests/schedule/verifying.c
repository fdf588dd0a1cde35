/* The verifier must find each kind of fault that is put into a sound schedule. */
#include "tests/schedule/planned.h"

#include <string.h>

TestSuite(verifying, .timeout = 120);

static void expect_found(void (*damage)(Schedule *schedule), const char *fault) {
    Planned planned = plan(WORKLOAD("cnn"), NULL, MANY_CORES);
    Error error;
    cr_assert(schedule_verify(planned.schedule, &error), "%s", error.message);
    damage(planned.schedule);
    cr_assert_not(schedule_verify(planned.schedule, &error));
    cr_expect(strstr(error.message, fault), "%s", error.message);
    cr_expect(strstr(error.message, "cnn.lua:") && strstr(error.message, "nnc's own fault"), "%s", error.message);
    release(planned);
}

static void drop_a_leaf(Schedule *schedule) {
    Tree *leaf = (Tree *)largest_product(schedule)->leaf;
    leaf->kernel = NULL;
}

static void repeat_a_leaf(Schedule *schedule) {
    tree_add(schedule->arena, schedule->root, TREE_KERNEL, 1)->kernel = largest_product(schedule);
}

static void reverse_the_stages(Schedule *schedule) {
    Tree **stages = schedule->root->children.items;
    for (int first = 0, last = schedule->root->children.count - 1; first < last; first++, last--) {
        Tree *held = stages[first];
        stages[first] = stages[last];
        stages[last] = held;
    }
}

static void drop_the_barriers(Schedule *schedule) { schedule->root->kind = TREE_FORK; }

static void widen_a_cut(Schedule *schedule) { largest_product(schedule)->cuts.items[0].size *= 2; }

static void cut_a_chunk(Schedule *schedule) {
    Kernel *kernel = largest_product(schedule);
    kernel->chunk.dims[kernel->loops.rank - 1]++;
}

static void read_too_far(Schedule *schedule) { kernel_factor(largest_product(schedule), 1)->at[0].offset += 1000; }

static void store_in_one_place(Schedule *schedule) {
    EACH (kernel, schedule->kernels) {
        if (!parallel_cuts(*kernel) || split_axes(*kernel) || !kernel_is_contraction(*kernel)) continue;
        Access *store = kernel_last_store(*kernel);
        memset(store->at, 0, (size_t)store->tensor->shape.rank * sizeof *store->at);
        return;
    }
}

static void store_too_deep(Schedule *schedule) {
    Kernel *kernel = largest_product(schedule);
    kernel_last_store(kernel)->tensor->level = kernel->leaf;
}

static void overlay_the_temporaries(Schedule *schedule) {
    EACH (tensor, schedule->tensors)
        if ((*tensor)->storage == STORAGE_TEMPORARY && (*tensor)->shape.rank == 4) (*tensor)->offset = 0;
}

static void shrink_the_scratch(Schedule *schedule) { schedule->scratch_bytes /= 2; }

Test(verifying, a_kernel_that_never_runs) { expect_found(drop_a_leaf, "never runs"); }
Test(verifying, a_kernel_that_runs_twice) { expect_found(repeat_a_leaf, "runs twice"); }
Test(verifying, a_reader_before_its_writer) { expect_found(reverse_the_stages, "may run before"); }
Test(verifying, a_reader_beside_its_writer) { expect_found(drop_the_barriers, "may run before"); }
Test(verifying, a_cut_that_is_not_its_loops) { expect_found(widen_a_cut, "is not cut as the loops"); }
Test(verifying, a_cut_within_a_sum) { expect_found(cut_a_chunk, "within one of its sums"); }
Test(verifying, a_read_out_of_bounds) { expect_found(read_too_far, "reaches outside"); }
Test(verifying, a_race_between_tiles) { expect_found(store_in_one_place, "in several tiles"); }
Test(verifying, a_tensor_used_outside_its_level) { expect_found(store_too_deep, "outside the loop that stores it"); }
Test(verifying, memory_that_is_reused_too_soon) { expect_found(overlay_the_temporaries, "still in use"); }
Test(verifying, memory_past_the_end) { expect_found(shrink_the_scratch, "past the end"); }
