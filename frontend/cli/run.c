#include "frontend/cli/task.h"

static bool validate(const Options *options, Error *error) {
    return options->batch != BATCH_ALL || fail(error, "run reads no data set, so --batch takes a number");
}

static bool run(const Options *options, Error *error) {
    Script *script = open_script(options, error);
    if (script && !options->no_cache) script_use_cache(script);
    bool done = script && script_run(script, options->file, options->arguments.items, options->arguments.count, error);
    if (done) script_warn_of_unread_defines(script);
    script_close(script);
    return done;
}

const Command run_command = {
    .name = "run",
    .operand = "SCRIPT.lua",
    .takes_arguments = true,
    .summary = "Run a script that drives programs itself",
    .description =
        "Runs a script with ARGS in `arg`. It gets another script's program from nnc.load(path), and an "
        "instance to run from program:open(). The flags go before the script, and are the defaults of `open`.",
    .example = "nnc run --threads 1 play.lua model.weights.safetensors",
    .flags = (const FlagId[]){FLAG_BACKEND, FLAG_DEVICE, FLAG_THREADS, FLAG_SEED, FLAG_BATCH, FLAG_DEFINE,
                              FLAG_NO_CACHE, FLAG_TUNING, FLAG_NONE},
    .validate = validate,
    .run = run,
};
