/* A run's position, kept as JSON in the model's checkpoint. docs/cli.md describes it. */
#include "frontend/cli/train/training.h"

#include <stdlib.h>
#include <string.h>

/* All that gives a place in the middle of an epoch its meaning. */
typedef struct {
    int rows, batch_size, batches, shuffled;
} EpochLayout;

static EpochLayout epoch_layout(const Training *training) {
    const Rows *train = &training->train;
    return (EpochLayout){train->range.count, rows_batch(train, 0).count, training->batches, training->order != NULL};
}

static json_t *sums_to_json(const Tally *tally) {
    json_t *sums = json_object();
    EACH (mean, *tally) json_object_set_new(sums, mean->name, json_pack("[ff]", mean->sum, mean->weight));
    return sums;
}

static char *progress_text(const Training *training) {
    const Position *at = &training->at;
    EpochLayout layout = epoch_layout(training);
    json_t *sums = training->batches ? sums_to_json(&training->trained) : json_object();
    json_t *progress =
        json_pack("{sI si si si si sf si sI  si si si sb  sb so sO*}", "step", (json_int_t)at->step, "epoch", at->epoch,
                  "batch", at->batch, "rejected_in_a_row", at->rejected_in_a_row, "best_epoch", at->best_epoch,
                  "best_loss", at->best_loss, "stale_epochs", at->stale_epochs, "seed", (json_int_t)at->seed, "rows",
                  layout.rows, "batch_size", layout.batch_size, "batches", layout.batches, "shuffled", layout.shuffled,
                  "best_kept", training->options->best, "sums", sums, "curves", training->curves);
    char *text = json_dumps(progress, JSON_COMPACT);
    json_decref(progress);
    return text;
}

static bool write_checkpoint(Training *training, Error *error) {
    log_flush(&training->log); /* so that the log never lacks steps that a resumed run will not repeat */
    char *progress = progress_text(training);
    if (!progress) return fail(error, "out of memory");
    const Instance *instance = training->task->instance;
    nnc_status status = nnc_save_progress(instance->model, training->options->checkpoint, progress);
    free(progress);
    return instance_ok(instance, status, error);
}

bool checkpoint_save(Training *training, Error *error) {
    Team *team = training->options->team;
    return !training->options->checkpoint ||
           team_succeeded(team, !team_leads(team) || write_checkpoint(training, error), error);
}

static const char *best_path(Training *training) {
    return arena_format(&training->task->arena, "%s.best", training->options->checkpoint);
}

bool checkpoint_save_best(Training *training, Error *error) {
    if (!training->options->checkpoint || !training->options->best) return true;
    const Instance *instance = training->task->instance;
    Team *team = training->options->team;
    nnc_status status = team_leads(team) ? nnc_save_weights(instance->model, best_path(training)) : NNC_OK;
    return team_succeeded(team, instance_ok(instance, status, error), error);
}

/* The best weights pass through the model on their way to the snapshot. */
static bool resume_best(Training *training, Error *error) {
    const Instance *instance = training->task->instance;
    Snapshot latest = {0};
    bool resumed = snapshot_take(&latest, instance, SNAPSHOT_WEIGHTS, error) &&
                   instance_ok(instance, nnc_load(instance->model, best_path(training)), error) &&
                   snapshot_take(&training->best, instance, SNAPSHOT_WEIGHTS, error) &&
                   snapshot_restore(&latest, instance, error);
    snapshot_free(&latest);
    return resumed || fail(error, "--best needs the best weights so far: %s", error->message);
}

static bool check_layout(const Training *training, EpochLayout saved, Error *error) {
    EpochLayout now = epoch_layout(training);
    if (training->at.batch == 0 || memcmp(&saved, &now, sizeof now) == 0) return true;
    return fail(error,
                "%s stopped inside an epoch of %d %s rows in %d batches of %d, but this run has %d %s rows in %d "
                "batches of %d; resume with the same data and flags, or start anew from it with --weights",
                training->options->checkpoint, saved.rows, saved.shuffled ? "shuffled" : "unshuffled", saved.batches,
                saved.batch_size, now.rows, now.shuffled ? "shuffled" : "unshuffled", now.batches, now.batch_size);
}

static bool position_is_sound(const Position *at, int batches) {
    return at->step >= 0 && at->step < INT64_MAX / 2 && at->epoch >= 0 && at->epoch < INT32_MAX &&
           (at->batch == 0 || (at->batch > 0 && at->batch < batches)) && at->rejected_in_a_row >= 0 &&
           at->rejected_in_a_row < INT32_MAX && at->best_epoch >= 0 && at->best_epoch <= at->epoch &&
           at->stale_epochs <= at->epoch;
}

static bool resume_position(Training *training, json_t *progress, Error *error) {
    const Options *options = training->options;
    Position *at = &training->at;
    EpochLayout layout;
    json_int_t step = 0, seed = 0;
    json_t *sums, *curves = NULL;
    int best_kept;
    bool unpacked =
        json_unpack(progress, "{sI si si si si sF si sI  si si si sb  sb so s?o}", "step", &step, "epoch", &at->epoch,
                    "batch", &at->batch, "rejected_in_a_row", &at->rejected_in_a_row, "best_epoch", &at->best_epoch,
                    "best_loss", &at->best_loss, "stale_epochs", &at->stale_epochs, "seed", &seed, "rows", &layout.rows,
                    "batch_size", &layout.batch_size, "batches", &layout.batches, "shuffled", &layout.shuffled,
                    "best_kept", &best_kept, "sums", &sums, "curves", &curves) == 0;
    at->step = step;
    at->seed = (uint64_t)seed;
    if (!unpacked || !position_is_sound(at, layout.batches))
        return fail(error, "%s: its position in the data is damaged", options->checkpoint);
    if (!check_layout(training, layout, error)) return false;
    if (options->seed != UNSET && options->seed != seed) warn_user("the checkpoint's seed is used, not that of --seed");
    EACH (mean, training->trained) json_unpack(sums, "{s[FF]}", mean->name, &mean->sum, &mean->weight);
    if (options->plot) training->curves = json_incref(curves);
    if (!options->best || !at->best_epoch) return true;
    if (best_kept) return resume_best(training, error);
    warn_user("%s was trained without --best, so only the epochs from here on compete", options->checkpoint);
    at->best_epoch = at->stale_epochs = 0;
    return true;
}

bool checkpoint_resume(Training *training, Error *error) {
    const Instance *instance = training->task->instance;
    const char *path = training->options->checkpoint;
    nnc_loading loading = {0};
    if (!instance_ok(instance, nnc_load_with(instance->model, path, &loading), error))
        return fail(error, "cannot resume: %s", error->message);
    if (!loading.was_checkpoint)
        return fail(error, "cannot resume: %s holds weights alone; start from them with --weights", path);
    if (!loading.progress) return true; /* an app saved it, so this is the first pass over the data */
    json_t *progress = json_loads(loading.progress, 0, NULL);
    free(loading.progress);
    bool resumed = resume_position(training, progress, error);
    json_decref(progress);
    return resumed;
}
