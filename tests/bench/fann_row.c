/* Times `predict` on one row against fann_run. The compiled model, named "subject", is a Sequential of three Linear
   layers with Tanh between them. libfann gets its weights, and the two must agree. */
#include "runtime/nnc.h"

#include <floatfann.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LAYERS = 3, MAX_WIDTH = 256, SAMPLES = 64, CALLS = 20000, ROUNDS = 15 };

extern const nnc_program subject_program;

typedef struct {
    nnc_model *model;
    struct fann *net;
    int widths[LAYERS + 1];
    float inputs[SAMPLES][MAX_WIDTH], output[MAX_WIDTH];
} Pair;

static void check(const Pair *pair, nnc_status status) {
    if (status == NNC_OK) return;
    fprintf(stderr, "%s\n", nnc_error(pair->model));
    exit(1);
}

static nnc_info tensor(const Pair *pair, int layer, const char *kind) {
    char name[32];
    snprintf(name, sizeof name, "%d.%s", 2 * layer, kind);
    nnc_info info;
    for (int i = 0;; i++) {
        check(pair, nnc_describe(pair->model, i, &info));
        if (strcmp(info.name, name) == 0) return info;
    }
}

static void copy_network(Pair *pair) {
    int *widths = pair->widths;
    for (int layer = 0; layer < LAYERS; layer++) {
        nnc_info weight = tensor(pair, layer, "weight");
        widths[layer] = weight.shape[1];
        widths[layer + 1] = weight.shape[0];
    }
    pair->net = fann_create_standard(LAYERS + 1, widths[0], widths[1], widths[2], widths[3]);
    fann_set_activation_function_hidden(pair->net, FANN_SIGMOID_SYMMETRIC);
    fann_set_activation_steepness_hidden(pair->net, 1);
    fann_set_activation_function_output(pair->net, FANN_LINEAR);
    fann_set_activation_steepness_output(pair->net, 1);

    float *next = pair->net->weights;
    for (int layer = 0; layer < LAYERS; layer++) {
        static float weights[MAX_WIDTH * MAX_WIDTH], biases[MAX_WIDTH];
        nnc_info weight = tensor(pair, layer, "weight"), bias = tensor(pair, layer, "bias");
        check(pair, nnc_read(pair->model, weight.name, weights, weight.bytes));
        check(pair, nnc_read(pair->model, bias.name, biases, bias.bytes));
        for (int row = 0; row < widths[layer + 1]; row++) {
            for (int i = 0; i < widths[layer]; i++) *next++ = weights[row * widths[layer] + i];
            *next++ = biases[row];
        }
    }
}

static const float *run_nnc(Pair *pair, int sample) {
    check(pair, nnc_write(pair->model, "x", pair->inputs[sample], pair->widths[0] * sizeof(float)));
    check(pair, nnc_run(pair->model, "predict", 1));
    check(pair, nnc_read(pair->model, "output", pair->output, pair->widths[LAYERS] * sizeof(float)));
    return pair->output;
}

static const float *run_fann(Pair *pair, int sample) { return fann_run(pair->net, pair->inputs[sample]); }

static double seconds_a_call(Pair *pair, const float *(*run)(Pair *, int)) {
    clock_t start = clock();
    for (int i = 0; i < CALLS; i++) run(pair, i % SAMPLES);
    return (double)(clock() - start) / CLOCKS_PER_SEC / CALLS;
}

int main(void) {
    static Pair pair;
    check(&pair, nnc_open(&subject_program, NULL, &pair.model));
    copy_network(&pair);
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (int i = 0; i < pair.widths[0]; i++) pair.inputs[sample][i] = (float)drand48();
        const float *ours = run_nnc(&pair, sample), *theirs = run_fann(&pair, sample);
        for (int i = 0; i < pair.widths[LAYERS]; i++)
            if (!(fabsf(ours[i] - theirs[i]) < 1e-5F)) return fprintf(stderr, "the outputs differ\n"), 1;
    }
    for (int round = 0; round < ROUNDS; round++) {
        double ours = seconds_a_call(&pair, run_nnc), theirs = seconds_a_call(&pair, run_fann);
        printf("{\"nnc\": %g, \"fann\": %g}\n", ours, theirs);
    }
    fann_destroy(pair.net);
    nnc_close(pair.model);
}
