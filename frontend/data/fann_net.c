/* The file is a version, lines of KEY=VALUE, a list of every neuron, and a list of each neuron's connections in turn.
 * Neurons are numbered through all layers. The input layer ends in a bias neuron, as every layer does without
 * shortcuts. */
#include "frontend/data/fann_net.h"

#include "frontend/data/scanner.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* In libfann's order. */
static const char *const ACTIVATIONS[] = {
    "linear",
    "threshold",
    "threshold_symmetric",
    "sigmoid",
    "sigmoid_stepwise",
    "sigmoid_symmetric",
    "sigmoid_symmetric_stepwise",
    "gaussian",
    "gaussian_symmetric",
    NULL, /* a stepwise Gaussian, for which libfann gives 0 */
    "elliot",
    "elliot_symmetric",
    "linear_piece",
    "linear_piece_symmetric",
    "sin_symmetric",
    "cos_symmetric",
    "sin",
    "cos",
    "relu",
    "leaky_relu",
};

typedef struct {
    int layer;
    bool is_bias;
    int column; /* its place among the inputs of a later layer */
    int64_t connections;
    FannNeuron function;
} SavedNeuron;

typedef struct {
    Arena *arena;
    Scanner scanner;
    FannNet *net;
    int64_t layer_count;
    bool is_full; /* fann_run then takes each neuron's sources to be consecutive, whatever the file says */
    IntList sizes;
    LIST(SavedNeuron) neurons;
    Error *error;
} NetReader;

static bool refuse(NetReader *reader, const char *cause) {
    return fail(reader->error, "line %" PRId64 ": %s", reader->scanner.line, cause);
}

static bool expect(NetReader *reader, const char *literal) {
    return scan_literal(&reader->scanner, literal) ||
           scan_fail(&reader->scanner, arena_format(reader->arena, "'%s'", literal), reader->error);
}

static bool expect_count(NetReader *reader, const char *what, int64_t low, int64_t high, int64_t *count) {
    Scanner before = reader->scanner;
    return (scan_count(&reader->scanner, count) && *count >= low && *count <= high) ||
           scan_fail(&before, arena_format(reader->arena, "%s from %" PRId64 " to %" PRId64, what, low, high),
                     reader->error);
}

static bool expect_real(NetReader *reader, const char *what, float *value) {
    Scanner before = reader->scanner;
    Number number = {0};
    bool found = scan_number(&reader->scanner, &number);
    *value = (float)number.value;
    return (found && isfinite(*value)) || scan_fail(&before, what, reader->error);
}

static bool read_version(NetReader *reader) {
    Scanner *scanner = &reader->scanner;
    if (scan_end(scanner)) return fail(reader->error, "the file is empty");
    if (scan_literal(scanner, "FANN_FIX_"))
        return refuse(reader, "the network is in fixed point; save it with fann_save, not fann_save_to_fixed");
    if (scan_literal(scanner, "FANN_FLO_1."))
        return refuse(reader, "the network is in the format of FANN 1; load it in FANN 2 and save it again");
    return scan_literal(scanner, "FANN_FLO_2.1") || scan_literal(scanner, "FANN_FLO_2.0") ||
           scan_fail(scanner, "a FANN network, which begins with FANN_FLO_2.1", reader->error);
}

static bool read_sizes(NetReader *reader) {
    for (int layer = 0; layer < reader->layer_count; layer++) {
        int64_t size, least = layer == 0 || !reader->net->is_shortcut ? 2 : 1;
        if (!expect_count(reader, "a layer's size", least, MAX_FANN_WEIGHTS, &size)) return false;
        PUSH(reader->arena, reader->sizes, (int)size);
    }
    return true;
}

/* Skips the words up to the next setting that begins with `key`. Those skipped concern training alone. */
static bool find_setting(NetReader *reader, const char *key) {
    while (!scan_literal(&reader->scanner, key))
        if (scan_word(&reader->scanner).size == 0)
            return fail(reader->error, "the file is truncated or damaged: it has no '%s'", key);
    return true;
}

static bool read_settings(NetReader *reader) {
    float rate;
    int64_t type;
    if (!expect(reader, "num_layers=") ||
        !expect_count(reader, "a number of layers", 2, MAX_FANN_LAYERS, &reader->layer_count) ||
        !find_setting(reader, "connection_rate=") || !expect_real(reader, "a connection rate", &rate) ||
        !expect(reader, "network_type=") || !expect_count(reader, "a network type", 0, 1, &type))
        return false;
    reader->is_full = rate >= 1;
    reader->net->is_shortcut = type == 1;
    if (!find_setting(reader, "layer_sizes=") || !read_sizes(reader)) return false;
    reader->net->has_scaling = scan_literal(&reader->scanner, "scale_included=1");
    return reader->net->has_scaling || !scan_literal(&reader->scanner, "scale_included=") || expect(reader, "0");
}

static bool read_neuron(NetReader *reader, SavedNeuron *neuron) {
    int64_t code;
    float steepness;
    if (!expect(reader, "(") ||
        !expect_count(reader, "a number of connections", 0, MAX_FANN_WEIGHTS, &neuron->connections) ||
        !expect(reader, ",") ||
        !expect_count(reader, "an activation", 0, sizeof ACTIVATIONS / sizeof *ACTIVATIONS - 1, &code) ||
        !expect(reader, ",") || !expect_real(reader, "a finite steepness", &steepness) || !expect(reader, ")"))
        return false;
    if (neuron->connections && (neuron->layer == 0 || neuron->is_bias))
        return refuse(reader, "an input or a bias neuron has connections");
    if (neuron->connections && signbit(steepness))
        return refuse(reader, "a neuron has a negative steepness, which makes fann_run ignore the size of its sum");
    neuron->function = ACTIVATIONS[code] ? (FannNeuron){ACTIVATIONS[code], steepness} : (FannNeuron){"linear", 0};
    return true;
}

static bool read_neurons(NetReader *reader) {
    static const char KEY[] = "neurons (num_inputs, activation_function, activation_steepness)=";
    bool is_shortcut = reader->net->is_shortcut;
    if (!(reader->net->has_scaling ? find_setting(reader, KEY) : expect(reader, KEY))) return false;
    for (int layer = 0, column = 0; layer < reader->sizes.count; layer++) {
        if (!is_shortcut) column = 0;
        for (int i = 0, size = reader->sizes.items[layer]; i < size; i++) {
            SavedNeuron neuron = {layer, i == size - 1 && (layer == 0 || !is_shortcut), column, 0, {0}};
            if (!read_neuron(reader, &neuron)) return false;
            PUSH(reader->arena, reader->neurons, neuron);
            column += !neuron.is_bias;
        }
    }
    return true;
}

static bool make_layers(NetReader *reader) {
    FannNet *net = reader->net;
    int64_t inputs = net->inputs = reader->sizes.items[0] - 1, weights = 0;
    for (int i = 1; i < reader->sizes.count; i++) {
        int size = reader->sizes.items[i] - !net->is_shortcut;
        weights += inputs * size;
        if (weights > MAX_FANN_WEIGHTS)
            return fail(reader->error, "the layers would hold more than the limit of %d weights", MAX_FANN_WEIGHTS);
        PUSH(reader->arena, net->layers, (FannLayer){.inputs = (int)inputs, .size = size});
        inputs = net->is_shortcut ? inputs + size : size;
    }
    EACH (layer, net->layers) {
        layer->neurons = NEW(reader->arena, FannNeuron, layer->size);
        layer->bias = NEW(reader->arena, float, layer->size);
        layer->weight = NEW(reader->arena, float, layer->size * layer->inputs);
        layer->mask = NEW(reader->arena, float, layer->size * layer->inputs);
    }
    return true;
}

/* The neuron's sources may be any from `first` up to `end`. */
static bool read_row(NetReader *reader, const SavedNeuron *neuron, int first, int end, FannLayer *layer, int row) {
    layer->neurons[row] = neuron->function;
    if (neuron->connections == 0) { /* fann_run gives 1 for any neuron without connections */
        layer->neurons[row] = (FannNeuron){"linear", 1};
        layer->bias[row] = 1;
    }
    for (int64_t i = 0; i < neuron->connections; i++) {
        int64_t source;
        float weight;
        if (!expect(reader, "(") || !expect_count(reader, "a source neuron", first, end - 1, &source) ||
            !expect(reader, ",") || !expect_real(reader, "a finite weight", &weight) || !expect(reader, ")"))
            return false;
        if (reader->is_full && source != first + i)
            return refuse(reader, "the connections of a fully connected network are out of order");
        const SavedNeuron *from = &reader->neurons.items[source];
        int at = row * layer->inputs + from->column;
        *(from->is_bias ? &layer->bias[row] : &layer->weight[at]) += weight;
        if (!from->is_bias) layer->mask[at] = 1;
    }
    return true;
}

static void drop_full_mask(FannLayer *layer) {
    for (int i = 0; i < layer->size * layer->inputs; i++)
        if (layer->mask[i] == 0) return;
    layer->mask = NULL;
}

static bool read_connections(NetReader *reader) {
    if (!expect(reader, "connections (connected_to_neuron, weight)=")) return false;
    for (int i = 1, previous = 0; i < reader->sizes.count; i++) {
        FannLayer *layer = &reader->net->layers.items[i - 1];
        int start = previous + reader->sizes.items[i - 1], first = reader->net->is_shortcut ? 0 : previous;
        for (int row = 0; row < layer->size; row++)
            if (!read_row(reader, &reader->neurons.items[start + row], first, start, layer, row)) return false;
        drop_full_mask(layer);
        previous = start;
    }
    return scan_end(&reader->scanner) ||
           scan_fail(&reader->scanner, "the end of the file after the last connection", reader->error);
}

bool fann_net_read(Arena *arena, Span text, FannNet *net, Error *error) {
    *net = (FannNet){0};
    if (!text_begin(&text, error)) return false;
    NetReader reader = {.arena = arena, .scanner = scanner_of(text), .net = net, .error = error};
    return read_version(&reader) && read_settings(&reader) && read_neurons(&reader) && make_layers(&reader) &&
           read_connections(&reader);
}
