/* Trains the network of examples/fann.lua in libfann, as its own mushroom example does, and prints the test error.
   Usage: fann_rprop TRAIN TEST SEED */
#include <floatfann.h>
#include <stdio.h>
#include <stdlib.h>

enum { HIDDEN = 32, EPOCHS = 300 };

static unsigned largest(const float *values, unsigned count) {
    unsigned best = 0;
    for (unsigned i = 1; i < count; i++)
        if (values[i] > values[best]) best = i;
    return best;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    struct fann_train_data *train = fann_read_train_from_file(argv[1]), *test = fann_read_train_from_file(argv[2]);
    if (!train || !test) return 1;
    struct fann *net = fann_create_standard(3, train->num_input, HIDDEN, train->num_output);
    srand(strtoul(argv[3], NULL, 10));
    fann_randomize_weights(net, -0.1F, 0.1F);
    fann_set_activation_function_hidden(net, FANN_SIGMOID_SYMMETRIC_STEPWISE);
    fann_set_activation_function_output(net, FANN_SIGMOID_STEPWISE);
    fann_set_training_algorithm(net, FANN_TRAIN_RPROP);
    for (int epoch = 0; epoch < EPOCHS; epoch++) fann_train_epoch(net, train);

    double right = 0;
    fann_reset_MSE(net);
    for (unsigned row = 0; row < test->num_data; row++) {
        const float *found = fann_test(net, test->input[row], test->output[row]);
        right += largest(found, test->num_output) == largest(test->output[row], test->num_output);
    }
    printf("{\"mse\": %g, \"accuracy\": %g}\n", fann_get_MSE(net), right / test->num_data);
    fann_destroy(net);
    fann_destroy_train(train);
    fann_destroy_train(test);
}
