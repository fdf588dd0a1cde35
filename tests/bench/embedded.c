/* Times the program `model` inside an app: opening it, a training step as `nnc bench` makes it, and reading and writing
   its parameters. Its inputs must all be f32, or take zeros.
   usage: embedded THREADS */
#include "nnc.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCHES = 64, ROUNDS = 7, MOST_INPUTS = 8 };

extern const nnc_program model_program;

typedef struct {
    nnc_model *model;
    nnc_info inputs[MOST_INPUTS];
    char *batches[MOST_INPUTS];
    int count;
} App;

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void check(const App *app, nnc_status status) {
    if (status == NNC_OK) return;
    fprintf(stderr, "%s\n", nnc_error(app->model));
    exit(EXIT_FAILURE);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): main frees them. */
static void make_batches(App *app) {
    nnc_info info;
    for (int t = 0; app->count < MOST_INPUTS && nnc_describe(app->model, t, &info) == NNC_OK; t++) {
        if (info.role != NNC_INPUT) continue;
        float *values = calloc(BATCHES, info.bytes);
        if (!values) abort();
        for (size_t i = 0; info.type == NNC_F32 && i < BATCHES * info.bytes / sizeof *values; i++)
            values[i] = (float)(rand() / (RAND_MAX + 1.0));
        app->inputs[app->count] = info;
        app->batches[app->count++] = (char *)values;
    }
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double step_seconds(const App *app) {
    double seconds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        int steps = 0;
        double start = now();
        for (; steps % BATCHES || now() - start < 0.15; steps++) {
            for (int i = 0; i < app->count; i++) {
                const nnc_info *input = &app->inputs[i];
                const char *batch = app->batches[i] + (size_t)(steps % BATCHES) * input->bytes;
                check(app, nnc_write(app->model, input->name, batch, input->bytes));
            }
            check(app, nnc_run(app->model, "train", app->inputs[0].shape[0]));
        }
        seconds[round] = (now() - start) / steps;
    }
    qsort(seconds, ROUNDS, sizeof *seconds, ascending);
    return seconds[ROUNDS / 2];
}

static double parameter_bytes_per_second(const App *app) {
    double bytes = 0, start = now();
    nnc_info info;
    for (int t = 0; nnc_describe(app->model, t, &info) == NNC_OK; t++) {
        if (info.role != NNC_PARAMETER) continue;
        void *values = malloc(info.bytes);
        check(app, nnc_read(app->model, info.name, values, info.bytes));
        check(app, nnc_write(app->model, info.name, values, info.bytes));
        free(values);
        bytes += 2 * (double)info.bytes;
    }
    return bytes / (now() - start);
}

int main(int argc, char **argv) {
    App app = {0};
    nnc_options options = {.threads = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1};
    double start = now();
    check(&app, nnc_open(&model_program, &options, &app.model));
    printf("open %.3f ms, ", 1e3 * (now() - start));
    make_batches(&app);
    printf("step %.2f us, ", 1e6 * step_seconds(&app));
    printf("parameters read and written at %.0f MB/s\n", 1e-6 * parameter_bytes_per_second(&app));
    nnc_close(app.model);
    for (int i = 0; i < app.count; i++) free(app.batches[i]);
}
