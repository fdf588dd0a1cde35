#include "frontend/cli/bench/bench.h"

#include "frontend/cli/tally.h"
#include "frontend/instance/explain.h"
#include "frontend/support/machine.h"
#include "ir/support/integers.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ROUNDS = 7 };
static const double round_seconds = 0.15;

bool bench_steps(Bench *bench, int64_t count, const Stopwatch *stopwatch, Error *error) {
    const Instance *instance = bench->task->instance;
    const char *entry = bench->rows.entry->name;
    int rows = rows_batch(&bench->rows, 0).count;
    for (int64_t end = bench->steps + count; bench->steps < end; bench->steps++) {
        void *const *sample = bench->samples[bench->steps % BENCH_BATCHES];
        if (!rows_write_sample(&bench->rows, instance, sample, error)) return false;
        nnc_status status = stopwatch ? stopwatch->run(instance->model, entry, rows, stopwatch->seconds)
                                      : nnc_run(instance->model, entry, rows);
        if (status == NNC_OK) continue;
        if (status != NNC_REJECTED) return instance_ok(instance, status, error);
        if (!rows_write_whole_sample(&bench->rows, instance, sample, error)) return false;
        explain_rejection(instance, entry, rows, 0, error);
        return fail(error, "step %" PRId64 " was rejected: %s", bench->steps + 1, error->message);
    }
    return true;
}

static bool awaited_steps(Bench *bench, int64_t count, Error *error) { return bench_steps(bench, count, NULL, error); }

/* As `nnc train` makes them on OpenCL: each starts before the ones before it have been judged. */
static bool queued_steps(Bench *bench, int64_t count, Error *error) {
    const Instance *instance = bench->task->instance;
    int rows = rows_batch(&bench->rows, 0).count, scalar_count;
    const nnc_scalar *scalars;
    for (int64_t end = bench->steps + count; bench->steps < end || nnc_started(instance->model);) {
        bool starts = bench->steps < end && nnc_started(instance->model) < NNC_MAX_STARTED;
        if (starts && !rows_write_sample(&bench->rows, instance, bench->samples[bench->steps++ % BENCH_BATCHES], error))
            return false;
        nnc_status status = starts ? nnc_start(instance->model, bench->rows.entry->name, rows)
                                   : nnc_collect(instance->model, &scalars, &scalar_count);
        if (!instance_ok(instance, status, error)) return false;
    }
    return true;
}

typedef bool Stepper(Bench *bench, int64_t count, Error *error);

static bool time_steps(Bench *bench, Stepper *make_steps, int64_t count, double *step_seconds, Error *error) {
    double start = nnc_seconds();
    bool stepped = make_steps(bench, count, error);
    *step_seconds = (nnc_seconds() - start) / (double)count;
    if (stepped) team_follow(bench->task->options->team, step_seconds, sizeof *step_seconds); /* all step as often */
    return stepped;
}

static int compare_seconds(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

double median_of(double *seconds, int count) {
    qsort(seconds, count, sizeof *seconds, compare_seconds);
    return seconds[count / 2];
}

/* The median of several rounds. Finding how many steps fill a round also warms the machine up. */
static bool time_step(Bench *bench, Stepper *make_steps, double *median, Error *error) {
    double seconds[ROUNDS] = {0};
    for (int64_t count = 1;; count *= 2) {
        if (!time_steps(bench, make_steps, count, seconds, error)) return false;
        if (seconds[0] * (double)count >= round_seconds / 2) break;
    }
    int64_t count = max_of(1, (int64_t)(round_seconds / seconds[0]));
    for (int round = 0; round < ROUNDS; round++)
        if (!time_steps(bench, make_steps, count, &seconds[round], error)) return false;
    *median = median_of(seconds, ROUNDS);
    return true;
}

/* Only a schedule knows them, so after a cached plan it makes one. */
static bool count_flops(const Bench *bench, double *flops, Error *error) {
    Task *task = bench->task;
    const Build *build = task->instance->build;
    *flops = calls_flops(bench->calls);
    if (build->schedules.count || task->instance->options.device.backend == BACKEND_REFERENCE) return true;
    Instance *planned =
        instance_plan(task->definition, task->requests, &build->target, (int)build->program.processes, error);
    if (!planned) return false;
    *flops = calls_flops(calls_of_first_entry(&task->arena, planned->build));
    instance_close(planned);
    return true;
}

static void print_result(const Bench *bench, double flops, double first_step_seconds, uint64_t peak_bytes) {
    const Instance *instance = bench->task->instance;
    char text[QUANTITY_TEXT];
    printf("step        %s", quantity_text(bench->step_seconds, "s", text));
    int rows = rows_batch(&bench->rows, 0).count;
    if (rows) printf(", %.0f rows/s", rows / bench->step_seconds);
    if (flops > 0) printf(", %s", quantity_text(flops / bench->step_seconds, "FLOP/s", text));
    if (bench->queued_seconds > 0)
        printf("\nqueued      %s a step, with no wait between them", quantity_text(bench->queued_seconds, "s", text));
    printf("\nfirst step  %s after the process started\n", quantity_text(first_step_seconds, "s", text));
    printf("kernels     %d\n", bench->calls.count);
    printf("arena       %s\n", quantity_text((double)instance->build->plan.arena_bytes, "B", text));
    printf("peak memory %s\n", quantity_text((double)peak_bytes, "B", text));
}

static bool report(Bench *bench, double first_step_seconds, Error *error) {
    const Options *options = bench->task->options;
    uint64_t peak_bytes = peak_resident_bytes();
    if (!options->json) {
        double flops;
        if (!count_flops(bench, &flops, error)) return false;
        print_result(bench, flops, first_step_seconds, peak_bytes);
        return !options->profile || bench_profile(bench, NULL, error);
    }
    json_t *result =
        json_pack("{sf sf si sI sI}", "step_s", bench->step_seconds, "first_step_s", first_step_seconds, "kernels",
                  bench->calls.count, "arena_bytes", (json_int_t)bench->task->instance->build->plan.arena_bytes,
                  "peak_rss", (json_int_t)peak_bytes);
    if (bench->queued_seconds > 0) json_object_set_new(result, "queued_step_s", json_real(bench->queued_seconds));
    bool complete = !options->profile || bench_profile(bench, result, error);
    if (complete) json_print_line(result, stdout);
    else json_decref(result);
    return complete;
}

static bool bench_entry(Task *task, Error *error) {
    const Entry *entry = find_entry(task->definition, task->options->entry ? task->options->entry : "train", error);
    Bench bench = {.task = task};
    if (!entry || !rows_open_samples(task, entry, &bench.rows, error)) return false;
    request_entry(&task->arena, &task->requests, entry, rows_batch(&bench.rows, 0).count);
    task->needs_schedules = task->options->profile;
    if (!task_start(task, error)) return false;
    bench.samples[0] = rows_sample(task, &bench.rows, 0);
    if (!bench_steps(&bench, 1, NULL, error)) return false;
    double first_step_seconds = nnc_seconds() - task->start_time;

    double sample_bytes = 0;
    EACH (field, entry->fields) sample_bytes += (double)field_bytes(field, rows_batch(&bench.rows, 0).count);
    if (sample_bytes * BENCH_BATCHES > (double)usable_memory() / 2)
        return fail(error, "%d batches of this size do not fit in memory; give a smaller --batch", BENCH_BATCHES);
    for (int i = 1; i < BENCH_BATCHES; i++) bench.samples[i] = rows_sample(task, &bench.rows, i);
    bench.calls = calls_of_first_entry(&task->arena, task->instance->build);
    bool can_queue = task->instance->options.device.backend == BACKEND_OPENCL;
    return time_step(&bench, awaited_steps, &bench.step_seconds, error) &&
           (!can_queue || time_step(&bench, queued_steps, &bench.queued_seconds, error)) &&
           report(&bench, first_step_seconds, error);
}

static bool validate(const Options *options, Error *error) {
    return !options->profile || instance_options(options, 0).device.backend != BACKEND_REFERENCE ||
           fail(error, "the reference interpreter has no kernels to --profile");
}

const Command bench_command = {
    .name = "bench",
    .operand = "MODEL.lua",
    .summary = "Time a training step",
    .description = "Times the entry `train` over 64 batches of uniform random values, or of --data, through the same "
                   "calls that an app would make. A step that the guard rejects is a failure.",
    .example = "nnc bench model.lua --threads 2 --profile",
    .flags = (const FlagId[]){FLAG_PROFILE, FLAG_JSON, FLAG_ENTRY, FLAG_DATA, FLAG_NONE},
    .opens_model = true,
    .shares_batches = true,
    .validate = validate,
    .run_task = bench_entry,
};
