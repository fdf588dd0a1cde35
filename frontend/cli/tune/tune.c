/* `nnc tune`. Trial n gives every kernel its candidate n, so a few builds try them all. Each kernel then keeps the
   candidate under which its launches were quickest. */
#include "frontend/cli/tally.h"
#include "frontend/cli/tune/trial.h"
#include "frontend/cli/tuning_file.h"
#include "frontend/support/machine.h"
#include "ir/support/integers.h"

#include <math.h>

enum { DEFAULT_SECONDS = 120 };
static const double CLEARLY_QUICKER = 0.98;

typedef struct {
    Task *task;
    Rows rows;
    void **sample;
    const char *path;
    TuningFile file;
    double deadline, longest_trial;
    TuningTrial untuned;
    double *least; /* for each of its kernels, the seconds with the best candidate so far */
    int *best;
    int tried, dropped;
} Tuner;

static bool timed_trial(Tuner *t, const Tuning *tuning, TuningTrial *trial, Error *error) {
    double start = nnc_seconds();
    bool ran = run_trial(t->task, &t->rows, t->sample, tuning, trial, error);
    t->longest_trial = fmax(t->longest_trial, nnc_seconds() - start);
    if (!ran || !tuning) return ran;
    return (trial->bits == t->untuned.bits && trial->kernels.count == t->untuned.kernels.count) ||
           fail(error, "its results differ from the untuned ones");
}

static void show_progress(const char *what, const TuningTrial *trial) {
    char text[QUANTITY_TEXT];
    fprintf(stderr, "%-17s %s\n", what, quantity_text(trial->seconds, "s", text));
}

/* After each trial, so that a run that is interrupted keeps what it has found. */
static bool save(Tuner *t, Error *error) {
    t->file.tuning.choices.count = 0;
    for (int k = 0; k < t->untuned.kernels.count; k++)
        if (t->best[k])
            PUSH(&t->task->arena, t->file.tuning.choices, (TunedChoice){t->untuned.kernels.items[k].key, t->best[k]});
    return tuning_file_write(&t->file, t->path, error);
}

static void try_candidate(Tuner *t, int candidate, int last) {
    TuningTrial trial;
    Error why;
    t->tried++;
    if (!timed_trial(t, &(Tuning){.otherwise = candidate}, &trial, &why)) {
        t->dropped++;
        warn_user("candidate %d is dropped: %s", candidate, why.message);
        return;
    }
    show_progress(arena_format(&t->task->arena, "candidate %d of %d", candidate, last), &trial);
    for (int k = 0; k < trial.kernels.count; k++) {
        const Timed *kernel = &trial.kernels.items[k];
        if (candidate >= kernel->candidates || kernel->seconds >= CLEARLY_QUICKER * t->least[k]) continue;
        t->least[k] = kernel->seconds;
        t->best[k] = candidate;
    }
}

/* It leaves time for one more trial. */
static bool try_candidates(Tuner *t, Error *error) {
    int last = 0, count = t->untuned.kernels.count;
    t->least = NEW(&t->task->arena, double, count);
    t->best = NEW(&t->task->arena, int, count);
    for (int k = 0; k < count; k++) {
        t->least[k] = t->untuned.kernels.items[k].seconds;
        last = (int)max_of(last, t->untuned.kernels.items[k].candidates - 1);
    }
    for (int candidate = 1; candidate <= last; candidate++) {
        if (nnc_seconds() + 2 * t->longest_trial > t->deadline) {
            warn_user("the time is up after %d of %d candidates; --seconds gives more", candidate - 1, last);
            break;
        }
        try_candidate(t, candidate, last);
        if (!save(t, error)) return false;
    }
    return true;
}

/* Kernels that share a launch can hinder each other, so the choices stand only if they are quicker together. */
static double confirm_choices(Tuner *t) {
    TuningTrial trial;
    Error why;
    if (!t->file.tuning.choices.count) return t->untuned.seconds;
    bool ran = timed_trial(t, &t->file.tuning, &trial, &why);
    if (ran) show_progress("the best of each", &trial);
    else warn_user("the choices are dropped: %s", why.message);
    if (ran && trial.seconds < t->untuned.seconds) return trial.seconds;
    for (int k = 0; k < t->untuned.kernels.count; k++) t->best[k] = 0;
    return t->untuned.seconds;
}

static void report(const Tuner *t, double seconds) {
    int changed = t->file.tuning.choices.count;
    if (t->task->options->json) {
        json_print_line(json_pack("{sf sf si si si}", "untuned_s", t->untuned.seconds, "tuned_s", seconds, "candidates",
                                  t->tried, "dropped", t->dropped, "choices", changed),
                        stdout);
        return;
    }
    char before[QUANTITY_TEXT], after[QUANTITY_TEXT];
    printf("A step's launches took %s, and take %s with %d kernel%s changed. Use it with --tuning %s\n",
           quantity_text(t->untuned.seconds, "s", before), quantity_text(seconds, "s", after), changed,
           changed == 1 ? "" : "s", t->path);
}

static bool find_device(Tuner *t, Error *error) {
    Device device = instance_options(t->task->options, 0).device;
    Target target;
    if (!tuning_file_new(&t->task->arena, device, &t->file, error) || !device_target(device, &target, error))
        return false;
    return target.kind == NNC_PLAN_OPENCL_GPU ||
           fail(error,
                "%s is a CPU, and only a GPU's kernels can be tuned; `nnc devices` lists the choices for --device",
                t->file.device);
}

static bool tune(Task *task, Error *error) {
    const Options *options = task->options;
    Tuner t = {.task = task, .path = options->out};
    t.deadline = task->start_time + (double)(options->seconds == UNSET ? DEFAULT_SECONDS : options->seconds);
    if (!t.path) t.path = arena_format(&task->arena, "%s.tuning.json", path_stem(&task->arena, options->file));
    const Entry *entry = find_entry(task->definition, options->entry ? options->entry : "train", error);
    if (!entry || !find_device(&t, error) || !rows_open_samples(task, entry, &t.rows, error) ||
        !task_check_output(task, t.path, error))
        return false;
    request_entry(&task->arena, &task->requests, entry, rows_batch(&t.rows, 0).count);
    t.sample = rows_sample(task, &t.rows, 0);
    if (!timed_trial(&t, NULL, &t.untuned, error)) return false;
    show_progress("untuned", &t.untuned);
    if (!try_candidates(&t, error)) return false;
    double seconds = confirm_choices(&t);
    if (!save(&t, error)) return false;
    report(&t, seconds);
    return true;
}

static bool validate(const Options *options, Error *error) {
    return instance_options(options, 0).device.backend == BACKEND_OPENCL ||
           fail(error, "only --backend opencl can be tuned");
}

const Command tune_command = {
    .name = "tune",
    .operand = "MODEL.lua",
    .summary = "Find the quickest form of each kernel on a GPU",
    .description = "Builds the entry `train` several times for an OpenCL device, with other block shapes that give the "
                   "same bits, and times each launch. It writes the best to a file for --tuning.",
    .example = "nnc tune model.lua --seconds 60",
    .flags = (const FlagId[]){FLAG_OUT_TUNING, FLAG_SECONDS, FLAG_JSON, FLAG_ENTRY, FLAG_DATA, FLAG_DEVICE, FLAG_BATCH,
                              FLAG_WEIGHTS, FLAG_SET, FLAG_DEFINE, FLAG_BACKEND, FLAG_NONE},
    .is_for_opencl = true,
    .validate = validate,
    .run_task = tune,
};
