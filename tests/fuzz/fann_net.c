#include "frontend/data/fann_net.h"
#include "tests/fuzz/fuzz.h"

static void check_layers(const FannNet *net) {
    int inputs = net->inputs;
    require(net->layers.count > 0, "a network has layers");
    EACH (layer, net->layers) {
        require(layer->size > 0 && layer->inputs == inputs, "each layer fits those before it");
        for (int i = 0; i < layer->size; i++)
            require(layer->neurons[i].activation && layer->neurons[i].steepness >= 0, "each neuron has a function");
        for (int i = 0; layer->mask && i < layer->size * inputs; i++)
            require(layer->mask[i] == 1 || layer->weight[i] == 0, "only connections have weights");
        inputs = net->is_shortcut ? inputs + layer->size : layer->size;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    FannNet net;
    Error error = {0};
    if (fann_net_read(&arena, (Span){(const char *)data, size}, &net, &error)) check_layers(&net);
    else require(*error.message, "a refusal has a cause");
    arena_free(&arena);
    return 0;
}
