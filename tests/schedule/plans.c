/* What the schedules of whole networks must look like, on each instruction set. */
#include "tests/schedule/planned.h"

TestSuite(plans, .timeout = 120);

static bool is_parameter(const Schedule *schedule, const Tensor *tensor) {
    return tensor->storage == STORAGE_VARIABLE &&
           schedule->graph->program->variables.items[tensor->number].role == ROLE_PARAMETER;
}

static void expect_nothing_alone(const Schedule *schedule) {
    int updates = 0, activations = 0;
    EACH (kernel, schedule->kernels) {
        activations += comes_from(*kernel, "ReLU");
        cr_expect(!comes_from(*kernel, "ReLU") || kernel_is_contraction(*kernel));
        EACH (access, (*kernel)->accesses) {
            const Tensor *tensor = (*access)->tensor;
            if (!is_parameter(schedule, tensor)) continue;
            updates += access_stores(*access);
            if (tensor->shape.rank == 1) cr_expect_eq((*kernel)->kind, KERNEL_REDUCE, "a bias has a pass of its own");
            else if (access_stores(*access))
                cr_expect(kernel_is_contraction(*kernel), "a weight's gradient is stored before its update");
        }
    }
    cr_expect_eq(updates, 6);
    cr_expect_eq(activations, 4);
    cr_expect_leq(schedule->kernels.count, 36);
}

Test(plans, mlp_fuses_activations_biases_and_the_optimizer_into_its_products) {
    on_each_target(WORKLOAD("mlp"), expect_nothing_alone);
}

static void expect_one_tile(const Schedule *schedule) {
    cr_assert_eq(schedule_stages(schedule), 1);
    const Tree *stage = schedule->root->children.items[0];
    cr_expect_eq(stage->children.count, 1);
    cr_expect_eq(job_tiles(stage->children.items[0]), 1);
}

Test(plans, a_short_step_stays_on_one_thread) {
    on_each_target(WORKLOAD("online"), expect_one_tile);
    on_each_target(WORKLOAD("tiny"), expect_one_tile);
}

static int64_t largest_temporary(const Schedule *schedule) {
    int64_t largest = 0;
    EACH (tensor, schedule->tensors)
        if ((*tensor)->storage <= STORAGE_SCRATCH && (*tensor)->accesses.count &&
            shape_elements(&(*tensor)->shape) > largest)
            largest = shape_elements(&(*tensor)->shape);
    return largest;
}

/* The second convolution's windows would be 64 * 14 * 14 * 32 * 9 elements, more than twice this. */
static void expect_no_windows(const Schedule *schedule) {
    cr_expect_leq(largest_temporary(schedule), 64L * 32 * 28 * 28);
}

Test(plans, a_convolution_stores_no_windows) { on_each_target(WORKLOAD("cnn"), expect_no_windows); }

static void expect_only_touched_rows(const Schedule *schedule) {
    cr_expect_leq(largest_temporary(schedule), 256L * 8 * 32);
}

Test(plans, a_sparse_step_stores_only_the_rows_it_touches) {
    on_each_target(WORKLOAD("sparse"), expect_only_touched_rows);
}

static void expect_few_barriers(const Schedule *schedule) { cr_expect_leq(schedule_stages(schedule), 8); }

Test(plans, time_steps_need_no_barriers) {
    on_each_target(WORKLOAD("lstm"), expect_few_barriers);
    on_each_target(WORKLOAD("gru"), expect_few_barriers);
}

static int distinct_kernels(const char *define) {
    Planned planned = plan(MODEL("deep"), define, FEW_CORES);
    int count = planned.instance->build->functions.count;
    release(planned);
    return count;
}

Test(plans, repeated_layers_and_steps_share_their_kernels) {
    int few = distinct_kernels(NULL);
    cr_expect_leq(distinct_kernels("layers=30"), few * 3 / 2);
    cr_expect_leq(distinct_kernels("steps=80"), few * 3 / 2);
}
