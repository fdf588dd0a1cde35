/* Finds a policy that balances a pole, by asking for sample policies and telling how each of them did. */
#include "pole_search.h"
#include "must.h"
#include "pole.h"

enum { SAMPLES = 32, WEIGHTS = (4 + 1) * 8 + 8 + 1, MOST_ROUNDS = 1000 };

/* Every sample drives a cart of its own, from the same start. The longer its pole stays up, the lower its loss. */
static void try_samples(nnc_model *model, float losses[SAMPLES]) {
    Pole poles[SAMPLES], start = pole_start();
    bool up[SAMPLES];
    for (int k = 0; k < SAMPLES; k++) poles[k] = start, up[k] = true, losses[k] = 1;
    for (int step = 0; step < POLE_STEPS; step++) {
        float pushes[SAMPLES];
        must(nnc_write(model, "state", poles, sizeof poles), &model);
        must(nnc_run(model, "act", SAMPLES), &model);
        must(nnc_read(model, "output", pushes, sizeof pushes), &model);
        for (int k = 0; k < SAMPLES; k++) {
            up[k] = up[k] && pole_push(&poles[k], pushes[k] > 0);
            if (up[k]) losses[k] -= 1.0F / POLE_STEPS;
        }
    }
}

static void improve(nnc_model *model) {
    float samples[SAMPLES][WEIGHTS], losses[SAMPLES];
    must(nnc_run(model, "ask", 0), &model);
    must(nnc_read(model, "samples", samples, sizeof samples), &model);
    must(nnc_write(model, "samples", samples, sizeof samples), &model);
    try_samples(model, losses);
    must(nnc_write(model, "losses", losses, sizeof losses), &model);
    must(nnc_run(model, "tell", SAMPLES), &model);
}

static bool estimate_pushes_right(void *context, const Pole *pole) {
    nnc_model *model = context;
    float push;
    must(nnc_write(model, "state", pole, sizeof *pole), &model);
    must(nnc_run(model, "predict", 1), &model);
    must(nnc_read(model, "output", &push, sizeof push), &model);
    return push > 0;
}

int main(int argc, char **argv) {
    unsigned seed = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    srand(seed);
    nnc_model *model;
    must(nnc_open(&pole_search_program, &(nnc_options){.seed = seed}, &model), &model);
    int rounds = 0;
    for (; rounds < MOST_ROUNDS && !pole_balances(estimate_pushes_right, model); rounds++) improve(model);
    nnc_close(model);
    if (rounds < MOST_ROUNDS) printf("the pole balances after %d rounds of %d samples\n", rounds, SAMPLES);
    else puts("the pole still falls");
    return rounds < MOST_ROUNDS ? EXIT_SUCCESS : EXIT_FAILURE;
}
