/* The multiply-add ceiling, from a kernel that goes through the same code generator as a model's. */
#include "frontend/cli/bench/bench.h"
#include "frontend/support/machine.h"
#include "ir/support/integers.h"

#include <pthread.h>
#include <string.h>

/* Enough independent chains to hide the latency, and few enough for any target's registers. */
enum { CHAINS = 12, TURNS = 100000, TRIES = 501, WIDEST_VECTOR = 16 };

static LoopFunction *chains_function(Arena *arena, const Target *target) {
    LoopFunction *f = loop_function(arena, target, "ceiling");
    Value array = loop_argument(f, SPACE_ARENA, LOOP_F32), chains[CHAINS];
    LoopAddress addresses[CHAINS + 1];
    for (int c = 0; c <= CHAINS; c++)
        addresses[c] = (LoopAddress){
            .array = array, .index = loop_index(f, c * target->lanes), .lanes = target->lanes, .stride = 1};
    Value factor = loop_load(f, addresses[CHAINS]);
    for (int c = 0; c < CHAINS; c++) chains[c] = loop_variable(f, loop_load(f, addresses[c]));
    loop_for(f, loop_index(f, 0), loop_index(f, TURNS), 1);
    for (int c = 0; c < CHAINS; c++) loop_set(f, chains[c], loop_fma(f, loop_get(f, chains[c]), factor, factor));
    loop_end(f);
    for (int c = 0; c < CHAINS; c++) loop_store(f, addresses[c], loop_get(f, chains[c]));
    return f;
}

typedef struct {
    pthread_t thread;
    nnc_kernel *kernel;
    double seconds;
} Runner;

/* The median of many short runs leaves out those that another process interrupted. */
static void *time_chains(void *context) {
    Runner *runner = context;
    _Alignas(NNC_ALIGNMENT) float values[(CHAINS + 1) * WIDEST_VECTOR];
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) values[i] = 0.5F;
    double seconds[TRIES];
    for (int i = 0; i < TRIES; i++) {
        double start = nnc_seconds();
        runner->kernel((char *)values, NULL, (const uint64_t[]){0}, 0);
        seconds[i] = nnc_seconds() - start;
    }
    runner->seconds = median_of(seconds, TRIES);
    return NULL;
}

static bool run_together(const Build *build, int threads, double *flops, Error *error) {
    Runner runners[MOST_THREADS];
    int started = 0, failure = 0;
    for (; started < threads; started++) {
        runners[started].kernel = build->plan.kernels[0];
        failure = pthread_create(&runners[started].thread, NULL, time_chains, &runners[started]);
        if (failure) break;
    }
    *flops = 0;
    for (int i = 0; i < started; i++) {
        pthread_join(runners[i].thread, NULL);
        *flops += 2.0 * build->target.lanes * CHAINS * TURNS / runners[i].seconds;
    }
    return !failure || fail(error, "cannot start a thread: %s", strerror(failure));
}

bool measure_ceiling(const Target *target, const InstanceOptions *options, double *flops, Error *error) {
    Arena arena = {0};
    Build build = {.target = *target};
    PUSH(&arena, build.functions, chains_function(&arena, target));
    NativeCode *code = native_load(&build, error);
    bool measured = code && run_together(&build, (int)min_of(options->threads, usable_cores()), flops, error);
    native_unload(code);
    arena_free(&arena);
    return measured;
}
