/* nnc import: a saved FANN network becomes a script and its weights. */
#include "frontend/cli/command.h"
#include "frontend/data/fann_net.h"
#include "runtime/checkpoint/safetensors.h"

#include <string.h>

static const char SCRIPT_HEAD[] =
    "-- A FANN network. With weights.safetensors, `predict` gives what fann_run gives.\n"
    "local nnc = require \"nnc\"\n"
    "local nn = nnc.nn\n"
    "\n"
    "-- With shortcuts, a layer takes the inputs and every earlier layer. A layer lists its neurons as runs of\n"
    "-- { count, activation, steepness }, and a sparse one has a mask that keeps absent connections out of training.\n";

static const char SCRIPT_TAIL[] =
    "\n"
    "local function activate(sums, runs)\n"
    "  local parts, first = {}, 1\n"
    "  for i, run in ipairs(runs) do\n"
    "    local count, name, steepness = table.unpack(run)\n"
    "    local limit = math.min(150 / steepness ^ 2, 1e38) -- fann_run's bound on a sum\n"
    "    parts[i] = nn.Activation(name, { steepness = steepness })(sums:narrow(2, first, count):clamp(-limit, limit))\n"
    "    first = first + count\n"
    "  end\n"
    "  return nnc.cat(parts, 2)\n"
    "end\n"
    "\n"
    "local function Layer(layout)\n"
    "  local linear = nn.Linear(layout.inputs, layout.size)\n"
    "  local mask = layout.sparse and nnc.state(layout.size, layout.inputs) or nil\n"
    "  if mask then nnc.init.ones(mask) end\n"
    "  return nn.Module {\n"
    "    linear = linear,\n"
    "    mask = mask,\n"
    "    forward = function(_, x)\n"
    "      local sums = mask and x:matmul((linear.weight * mask):transpose(1, 2)) + linear.bias or linear(x)\n"
    "      return activate(sums, layout)\n"
    "    end,\n"
    "  }\n"
    "end\n"
    "\n"
    "local layers = {}\n"
    "for i, layout in ipairs(layouts) do layers[i] = Layer(layout) end\n"
    "\n"
    "return nnc.model {\n"
    "  net = nn.Module {\n"
    "    layers = layers,\n"
    "    forward = function(_, x)\n"
    "      for i = 1, #layers - 1 do x = shortcuts and nnc.cat({ x, layers[i](x) }, 2) or layers[i](x) end\n"
    "      return layers[#layers](x)\n"
    "    end,\n"
    "  },\n"
    "  batch = 256, -- train with --batch all, as rprop wants\n"
    "  inputs = { x = nnc.f32(layouts[1].inputs) },\n"
    "  targets = { y = nnc.f32(layouts[#layouts].size) },\n"
    "  loss = function(out, b) return nnc.loss.mse(out, b.y) end,\n"
    "  optimizer = nnc.optim.rprop { lr = 0.01 },\n"
    "}\n";

static bool same_function(const FannNeuron *a, const FannNeuron *b) {
    return strcmp(a->activation, b->activation) == 0 && a->steepness == b->steepness;
}

static void write_layout(FILE *out, const FannLayer *layer) {
    fprintf(out, "  {\n    inputs = %d, size = %d,%s\n", layer->inputs, layer->size,
            layer->mask ? " sparse = true," : "");
    for (int first = 0, end = 0; first < layer->size; first = end) {
        const FannNeuron *neuron = &layer->neurons[first];
        while (end < layer->size && same_function(neuron, &layer->neurons[end])) end++;
        fprintf(out, "    { %d, \"%s\", %.9g },\n", end - first, neuron->activation, neuron->steepness);
    }
    fputs("  },\n", out);
}

static void write_script(FILE *out, const FannNet *net) {
    fprintf(out, "%slocal shortcuts = %s\nlocal layouts = {\n", SCRIPT_HEAD, net->is_shortcut ? "true" : "false");
    EACH (layer, net->layers) write_layout(out, layer);
    fprintf(out, "}\n%s", SCRIPT_TAIL);
}

/* A vector if there are no columns. */
static nnc_stored tensor_of(Arena *arena, int layer, const char *name, const float *values, int rows, int columns) {
    return (nnc_stored){.name = arena_format(arena, "layers.%d.%s", layer, name),
                        .type = NNC_STORED_F32,
                        .rank = columns ? 2 : 1,
                        .shape = {rows, columns},
                        .data = values};
}

static bool write_weights(Arena *arena, const char *path, const FannNet *net, Error *error) {
    LIST(nnc_stored) tensors = {0};
    for (int i = 0; i < net->layers.count; i++) {
        const FannLayer *layer = &net->layers.items[i];
        PUSH(arena, tensors, tensor_of(arena, i, "linear.weight", layer->weight, layer->size, layer->inputs));
        PUSH(arena, tensors, tensor_of(arena, i, "linear.bias", layer->bias, layer->size, 0));
        if (layer->mask) PUSH(arena, tensors, tensor_of(arena, i, "mask", layer->mask, layer->size, layer->inputs));
    }
    return nnc_safetensors_write(path, tensors.items, tensors.count, error->message);
}

static bool write_model(Arena *arena, const char *folder, const FannNet *net, Error *error) {
    nnc_new_file script;
    if (!nnc_make_folder(folder, error->message) ||
        !nnc_file_create(&script, arena_format(arena, "%s/model.lua", folder), error->message))
        return false;
    write_script(script.stream, net);
    if (write_weights(arena, arena_format(arena, "%s/weights.safetensors", folder), net, error))
        return nnc_file_commit(&script, error->message);
    nnc_file_discard(&script);
    return false;
}

static bool read_net(Arena *arena, const char *path, FannNet *net, Error *error) {
    Contents contents;
    bool ok = contents_open(&contents, path, error) &&
              ((contents_decode(&contents, error) && fann_net_read(arena, contents.bytes, net, error)) ||
               fail(error, "%s: %s", path, error->message));
    contents_close(&contents);
    return ok;
}

static bool validate(const Options *options, Error *error) {
    return options->out || fail(error, "import needs a folder to write to: -o DIR");
}

static bool run(const Options *options, Error *error) {
    Arena arena = {0};
    FannNet net = {0};
    bool ok = read_net(&arena, options->file, &net, error) && write_model(&arena, options->out, &net, error);
    if (ok && net.has_scaling)
        warn_user("%s has scaling parameters; like fann_run, the model takes and gives scaled values", options->file);
    arena_free(&arena);
    return ok;
}

const Command import_command = {
    .name = "import",
    .operand = "NET.net",
    .summary = "Turn a saved FANN network into a script and weights",
    .description =
        "Writes model.lua, with the input x and the target y, and weights.safetensors. Their predictions are "
        "fann_run's, for layered, shortcut and sparse networks and with each neuron's own activation.",
    .example = "nnc import xor.net -o xor",
    .flags = (const FlagId[]){FLAG_OUT_FOLDER, FLAG_NONE},
    .validate = validate,
    .run = run,
};
