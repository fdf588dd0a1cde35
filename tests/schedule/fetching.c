/* What products fetch for other kernels. */
#include "codegen/schedule/tree/steps.h"
#include "tests/schedule/planned.h"

TestSuite(fetching, .timeout = 120);

static bool fetches(const Kernel *kernel) { return kernel->fetches.count; }

/* The first element of an access in a round of its innermost parallel loop and a step. */
static int64_t element_at(const Access *access, int round, int step) {
    const Kernel *kernel = access->kernel;
    Addressing addressing = access_addressing(access);
    Cut cut = kernel->cuts.items[parallel_cuts(kernel) - 1];
    int64_t element = addressing.start + addressing.steps[cut.axis] * cut.size * round;
    return element + (kernel->recurrence ? addressing.steps[step_axis(kernel->recurrence)] * step : 0);
}

/* By a product in the same tile and step if that comes first, and otherwise in the ones before. */
static bool is_covered(Arena *arena, const Access *access) {
    enum { ROUND = 1, STEP = 5 };
    const Kernel *user = access->kernel;
    KernelList job = tree_kernels(arena, tree_body_around(user->leaf));
    bool comes_first = true;
    EACH (host, job) {
        comes_first &= *host != user;
        int round = ROUND - (!comes_first && !user->recurrence), step = STEP;
        if (!comes_first && user->recurrence) step += user->recurrence->backward ? 1 : -1;
        EACH (fetch, (*host)->fetches) {
            const Run *run = &fetch->run;
            int64_t start = run->start + run->per_round[parallel_cuts(user) - 1] * round + run->per_step[0] * step;
            int64_t place = element_at(access, ROUND, STEP) - start;
            if (fetch->tensor == access->tensor && place >= 0 && place < run->length) return true;
        }
    }
    return false;
}

static void expect_fetches_in_time(const char *path, int fewest) {
    Planned planned = plan(path, NULL, FEW_CORES);
    int fetched = 0;
    EACH (kernel, planned.schedule->kernels)
        EACH (access, (*kernel)->accesses) {
            if (!(*access)->is_fetched || (*access)->tensor->layout->block || !parallel_cuts(*kernel)) continue;
            fetched += is_covered(planned.schedule->arena, *access);
        }
    cr_expect_geq(fetched, fewest, "%s: %d", path, fetched);
    release(planned);
}

Test(fetching, a_product_fetches_what_the_next_kernels_and_tiles_touch) {
    expect_fetches_in_time(FIELD("wavenet"), 40);
}

Test(fetching, a_product_fetches_for_the_next_step_in_either_direction) {
    expect_fetches_in_time(FIELD("amplifier"), 10);
}

Test(fetching, nothing_is_fetched_in_a_step_that_fits_the_cache) {
    Planned planned = plan(FIELD("ppo"), NULL, FEW_CORES);
    cr_expect_eq(count_kernels(planned.schedule, fetches), 0);
    release(planned);
}

static bool fetches_what_it_updates(const Kernel *kernel) {
    EACH (fetch, kernel->fetches)
        EACH (access, kernel->accesses)
            if (access_stores(*access) && (*access)->tensor == fetch->tensor &&
                fetch->tensor->storage == STORAGE_VARIABLE)
                return true;
    return false;
}

Test(fetching, a_product_leaves_the_weights_that_it_updates_to_its_own_tile) {
    Planned planned = plan(WORKLOAD("vae"), NULL, FEW_CORES);
    cr_expect_gt(count_kernels(planned.schedule, fetches), 0);
    cr_expect_eq(count_kernels(planned.schedule, fetches_what_it_updates), 0);
    release(planned);
}
