/* A Q-learner that learns to balance a pole while the simulation runs: one training step for each step of the cart. */
#include "q_learner.h"
#include "must.h"
#include "pole.h"

enum { BATCH = 64, REMEMBERED = 50000, WARM_UP = 500, SYNC_EVERY = 200, TEST_EVERY = 500, MOST_STEPS = 200000 };

typedef struct {
    Pole state, after;
    int32_t action;
    float alive;
} Step;

static bool best_action(void *context, const Pole *pole) {
    nnc_model *model = context;
    int32_t choice;
    must(nnc_write(model, "state", pole, sizeof *pole), &model);
    must(nnc_run(model, "act", 1), &model);
    must(nnc_read(model, "choice", &choice, sizeof choice), &model);
    return choice;
}

static void *input(nnc_model *model, const char *name) {
    void *memory;
    must(nnc_buffer(model, name, &memory), &model);
    return memory;
}

/* The batch is drawn straight into the model's own memory. */
static void learn(nnc_model *model, const Step *memory, int count) {
    Pole *state = input(model, "state"), *after = input(model, "after");
    int32_t *action = input(model, "action");
    float *alive = input(model, "alive");
    for (int row = 0; row < BATCH; row++) {
        const Step *step = &memory[rand() % count];
        state[row] = step->state, after[row] = step->after, action[row] = step->action, alive[row] = step->alive;
    }
    must(nnc_run(model, "train", BATCH), &model);
}

/* Returns how many steps it took to learn, or 0. */
static int practise(nnc_model *model) {
    static Step memory[REMEMBERED];
    Pole pole = pole_start();
    for (int t = 1, age = 0; t <= MOST_STEPS; t++) {
        Step *step = &memory[(t - 1) % REMEMBERED];
        bool explores = uniform() < fmaxf(0.05F, 1 - (float)t / 5000);
        step->state = pole;
        step->action = explores ? rand() % 2 : best_action(model, &pole);
        step->alive = pole_push(&pole, step->action);
        step->after = pole;
        if (step->alive == 0 || ++age == POLE_STEPS) pole = pole_start(), age = 0;

        if (t >= WARM_UP) learn(model, memory, t < REMEMBERED ? t : REMEMBERED);
        if (t % SYNC_EVERY == 0) must(nnc_run(model, "sync", 0), &model);
        if (t % TEST_EVERY == 0 && pole_balances(best_action, model)) return t;
    }
    return 0;
}

int main(int argc, char **argv) {
    unsigned seed = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 1;
    srand(seed);
    nnc_model *model;
    must(nnc_open(&q_learner_program, &(nnc_options){.seed = seed}, &model), &model);
    int steps = practise(model);
    nnc_close(model);
    if (steps) printf("the pole balances after %d steps of practice\n", steps);
    else puts("the pole still falls");
    return steps ? EXIT_SUCCESS : EXIT_FAILURE;
}
