/* The multiply-add ceiling, from a kernel that goes through the same code generator as a model's. */
#include "frontend/cli/bench/bench.h"
#include "frontend/machine.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* Enough independent chains to hide the latency, and few enough for any target's registers. */
enum { CHAINS = 12, TURNS = 10000000, TRIES = 5, WIDEST_VECTOR = 16 };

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

static void *run_chains(void *build) {
    _Alignas(NNC_ALIGNMENT) float values[(CHAINS + 1) * WIDEST_VECTOR];
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) values[i] = 0.5F;
    ((const Build *)build)->plan.kernels[0]((char *)values, NULL, (const uint64_t[]){0}, 0);
    return NULL;
}

static bool time_chains(Build *build, int threads, double *seconds, Error *error) {
    pthread_t others[MOST_THREADS];
    double start = nnc_seconds();
    int started = 0, failure = 0;
    while (started < threads - 1 && !(failure = pthread_create(&others[started], NULL, run_chains, build))) started++;
    run_chains(build);
    for (int i = 0; i < started; i++) pthread_join(others[i], NULL);
    *seconds = nnc_seconds() - start;
    return !failure || fail(error, "cannot start a thread: %s", strerror(failure));
}

bool measure_ceiling(const Target *target, const InstanceOptions *options, double *flops, Error *error) {
    Arena arena = {0};
    Build build = {.target = *target};
    PUSH(&arena, build.functions, chains_function(&arena, target));
    NativeCode *code = native_load(&build, options->use_cache, error);
    bool measured = code != NULL;
    double least = INFINITY, seconds;
    for (int i = 0; measured && i < TRIES; i++) {
        measured = time_chains(&build, options->threads, &seconds, error);
        least = fmin(least, seconds);
    }
    *flops = 2.0 * target->lanes * CHAINS * TURNS * options->threads / least;
    native_unload(code);
    arena_free(&arena);
    return measured;
}
