/* Networks that libfann saved, through `nnc import` and `nnc predict`, against fann_run. */
#include "frontend/data/fann_net.h"
#include "tests/data/files.h"

#include <floatfann.h>
#include <string.h>
#include <unistd.h>

DATA_SUITE(import);

#define NNC "'" NNC_BINARY_DIR "/nnc' "
#define EXAMPLE "'" NNC_SOURCE_DIR "/examples/fann.lua' --threads 1 --no-cache "

enum { ROWS = 20, INPUTS = 5, OUTPUTS = 3 };

static const Field OUTPUT[] = {{.name = "output", .dtype = DTYPE_F32, .shape = {1, {OUTPUTS}}}};

static struct fann *randomized(struct fann *net) {
    srand48(1); /* libfann seeds rand() anew for each network */
    for (unsigned i = 0; i < net->total_connections; i++) net->weights[i] = (float)(2 * drand48() - 1);
    return net;
}

/* Gives the hidden neurons every activation in turn, each with its own steepness. */
static struct fann *with_every_activation(struct fann *net) {
    int turn = 0;
    for (struct fann_layer *layer = net->first_layer + 1; layer < net->last_layer - 1; layer++)
        for (struct fann_neuron *neuron = layer->first_neuron; neuron < layer->last_neuron; neuron++, turn++) {
            neuron->activation_function = turn % (FANN_COS + 1);
            neuron->activation_steepness = 0.3F + 0.05F * (float)turn;
        }
    return randomized(net);
}

static void expect_fann_run(struct fann *net, float range) {
    float inputs[ROWS][INPUTS], outputs[ROWS][OUTPUTS];
    for (int i = 0; i < ROWS * INPUTS; i++) inputs[i / INPUTS][i % INPUTS] = range * (float)(2 * drand48() - 1);
    put_npy("x.npy", "{'descr': '<f4', 'fortran_order': False, 'shape': (20, 5)}", inputs, sizeof inputs);
    cr_assert_eq(fann_save(net, "saved.net"), 0);
    cr_assert_eq(system(NNC "import saved.net -o model"), 0);
    cr_assert_eq(system(NNC "predict model/model.lua --weights model/weights.safetensors --data x.npy --out y.npy "
                            "--threads 1 --no-cache"),
                 0);
    dataset_slice(opened((DataRequest){FIELDS(OUTPUT)}, "y.npy"), 0, (RowRange){0, ROWS}, outputs);
    for (int row = 0; row < ROWS; row++) {
        const float *expected = fann_run(net, inputs[row]);
        for (int i = 0; i < OUTPUTS; i++)
            cr_assert_float_eq(outputs[row][i], expected[i], 1e-5, "output %d of row %d is %.9g, not %.9g", i, row,
                               outputs[row][i], expected[i]);
    }
    fann_destroy(net);
}

Test(import, layered_with_the_default_activations) {
    expect_fann_run(randomized(fann_create_standard(4, INPUTS, 7, 4, OUTPUTS)), 4);
}

Test(import, layered) { expect_fann_run(with_every_activation(fann_create_standard(3, INPUTS, 18, OUTPUTS)), 1); }

Test(import, shortcut) { expect_fann_run(with_every_activation(fann_create_shortcut(4, INPUTS, 11, 7, OUTPUTS)), 1); }

Test(import, sparse) {
    struct fann *net = randomized(fann_create_sparse(0.4F, 4, INPUTS, 12, 9, OUTPUTS));
    fann_set_activation_function_hidden(net, FANN_ELLIOT_SYMMETRIC);
    expect_fann_run(net, 2);
}

Test(import, training_adds_no_connection) {
    struct fann *net = randomized(fann_create_sparse(0.5F, 2, 4, 2));
    cr_assert_eq(fann_save(net, "saved.net"), 0);
    fann_destroy(net);
    put_text("rows.data", "2 4 2\n1 2 3 4\n0 1\n-1 2 -2 1\n1 0\n");
    cr_assert_eq(system(NNC "import saved.net -o . && " NNC "train model.lua --weights weights.safetensors "
                            "--data rows.data --batch all --out trained.safetensors --threads 1 --no-cache"),
                 0);
    const Field weight[] = {{.name = "layers.0.linear.weight", .dtype = DTYPE_F32, .shape = {1, {4}}}};
    float before[8], after[8];
    dataset_slice(opened((DataRequest){FIELDS(weight)}, "weights.safetensors"), 0, (RowRange){0, 2}, before);
    dataset_slice(opened((DataRequest){FIELDS(weight)}, "trained.safetensors"), 0, (RowRange){0, 2}, after);
    int absent = 0;
    for (int i = 0; i < 8; i++) {
        cr_expect_eq(before[i] == 0, after[i] == before[i]);
        absent += before[i] == 0;
    }
    cr_expect(absent > 0 && absent < 8);
}

Test(import, the_example_learns_which_mushrooms_are_edible) {
    cr_assert_eq(system(NNC "train " EXAMPLE "--epochs 40 -D test=no --out w.safetensors >log && " NNC "eval " EXAMPLE
                            "--weights w.safetensors --json >result"),
                 0);
    const char *accuracy = strstr(contents_of("result").data, "accuracy\":");
    cr_assert(accuracy);
    cr_expect_gt(strtod(strchr(accuracy, ':') + 1, NULL), 0.99);
}

Test(import, sums_are_bounded_as_in_fann_run) {
    struct fann *net = randomized(fann_create_standard(2, INPUTS, OUTPUTS));
    fann_set_activation_function_output(net, FANN_ELLIOT);
    fann_set_activation_steepness_output(net, 4);
    expect_fann_run(net, 100);
}

Test(import, a_network_with_scaling_parameters) {
    struct fann *net = randomized(fann_create_standard(3, INPUTS, 2, OUTPUTS));
    cr_assert_eq(fann_clear_scaling_params(net), 0);
    expect_fann_run(net, 1);
}

Test(import, a_fixed_point_file_is_refused_and_nothing_is_written) {
    struct fann *net = fann_create_standard(2, INPUTS, OUTPUTS);
    fann_save_to_fixed(net, "fixed.net");
    fann_destroy(net);
    cr_expect_neq(system(NNC "import fixed.net -o model 2>errors"), 0);
    cr_expect(strstr(contents_of("errors").data, "fixed.net: line 1: the network is in fixed point"));
    cr_expect_neq(access("model", F_OK), 0);
}

static const char SMALL[] = "FANN_FLO_2.1\nnum_layers=2\nlearning_rate=0.7\nconnection_rate=1.0\nnetwork_type=0\n"
                            "layer_sizes=3 2\nscale_included=0\n"
                            "neurons (num_inputs, activation_function, activation_steepness)="
                            "(0, 0, 0) (0, 0, 0) (0, 0, 0) (3, 5, 0.5) (0, 5, 0)\n"
                            "connections (connected_to_neuron, weight)=(0, 0.25) (1, -1,5e+00) (2, 4)";

Test(import, a_decimal_comma_from_the_saving_locale_is_read) {
    Arena arena = {0};
    FannNet net;
    Error error = {0};
    cr_assert(fann_net_read(&arena, BYTES(SMALL), &net, &error), "%s", error.message);
    const FannLayer *layer = net.layers.items;
    cr_expect(layer->weight[0] == 0.25F && layer->weight[1] == -1.5F && layer->bias[0] == 4 && !layer->mask);
    arena_free(&arena);
}

Test(import, damaged_files_are_refused) {
    static const char *const CHANGES[][3] = {
        {"FANN_FLO_2.1", "<html>", "line 1: expected a FANN network"},
        {"FLO_2.1", "FLO_1.1", "the format of FANN 1"},
        {"num_layers=2", "num_layers=99999", "line 2: expected a number of layers from 2 to 1024, found '99999'"},
        {"sizes=3 2", "sizes=3 60000000", "line 9: expected '('"},
        {"sizes=3 2", "sizes=3 1", "line 6: expected a layer's size"},
        {"(3, 5,", "(3, 77,", "line 8: expected an activation from 0 to 19"},
        {"5, 0.5)", "5, -0.5)", "a negative steepness"},
        {"(0, 5, 0)", "(1, 5, 0)", "a bias neuron has connections"},
        {"0.25", "nan", "line 9: expected a finite weight, found 'nan)'"},
        {"(2, 4)", "(3, 4)", "expected a source neuron from 0 to 2"},
        {"(2, 4)", "(1, 4)", "out of order"},
        {"(2, 4)", "(2, 4) (0, 1)", "expected the end of the file"},
    };
    Arena arena = {0};
    FannNet net;
    Error error;
    for (int i = 0; i < COUNT(CHANGES); i++) {
        const char *at = strstr(SMALL, CHANGES[i][0]);
        char *text =
            arena_format(&arena, "%.*s%s%s", (int)(at - SMALL), SMALL, CHANGES[i][1], at + strlen(CHANGES[i][0]));
        cr_expect_not(fann_net_read(&arena, (Span){text, strlen(text)}, &net, &error));
        expect_cause(&error, CHANGES[i][2]);
    }
    for (size_t size = 0; size < strlen(SMALL); size++)
        cr_expect_not(fann_net_read(&arena, (Span){SMALL, size}, &net, &error), "accepted %zu bytes", size);
    arena_free(&arena);
}
