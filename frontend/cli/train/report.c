/* What a run shows as it goes: the bar, the lines, the log and the curves. */
#include "frontend/cli/train/plot.h"
#include "frontend/cli/train/training.h"
#include "frontend/support/machine.h"
#include "ir/support/integers.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { CURVE_POINTS = 200, COUNT_TEXT = 64 };

bool report_begin(Training *training, Error *error) {
    const Options *options = training->options;
    if (options->log && !log_open(&training->log, options->log, options->resume, error)) return false;
    if (options->plot && !training->curves) training->curves = json_pack("{s[] s[]}", "train", "test");
    training->stretch = tally_new(&training->task->arena, training->task->instance, &training->train);
    training->bar = progress_bar_new(training->at.step, training->last_step);
    training->line_time = nnc_seconds();
    return true;
}

/* "epoch 3/10" names the epoch that the last step belonged to. */
static const char *count_text(const Training *training, char text[COUNT_TEXT]) {
    const Position *at = &training->at;
    int64_t now = at->step, total = training->last_step;
    if (training->batches) {
        now = at->epoch + (at->batch > 0);
        total = at->epoch + ceil_div(max_of(training->last_step - at->step, 0) + at->batch, training->batches);
    }
    int width = snprintf(NULL, 0, "%" PRId64, total);
    snprintf(text, COUNT_TEXT, "%s %*" PRId64 "/%" PRId64, training->batches ? "epoch" : "step", width, now, total);
    return text;
}

static int64_t curve_stretch(const Training *training) { return max_of(1, training->last_step / CURVE_POINTS); }

static void add_point(Training *training, const char *curve, const Tally *tally) {
    const Position *at = &training->at;
    double position = training->batches ? at->epoch + (double)at->batch / training->batches : (double)at->step;
    json_t *point = json_pack("{sf so}", "at", position, "means", tally_to_json(tally, json_object()));
    json_array_append_new(json_object_get(training->curves, curve), point);
}

static void log_step(Training *training, const nnc_scalar *scalars, int count) {
    json_t *event = json_pack("{ss sI}", "event", "step", "step", (json_int_t)training->at.step);
    if (!scalars) {
        json_object_set_new(event, "loss", json_null());
        json_object_set_new(event, "rejected", json_true());
    } else {
        EACH (mean, training->trained) json_set_output(event, mean->name, scalar_named(scalars, count, mean->name));
    }
    log_write(&training->log, event);
}

void report_step(Training *training, const nnc_scalar *scalars, int count, int rows) {
    if (training->log.stream) log_step(training, scalars, count);
    if (training->curves) {
        if (scalars) tally_add(&training->stretch, scalars, count, rows);
        if (training->at.step % curve_stretch(training) == 0 || training->at.step == training->last_step) {
            add_point(training, "train", &training->stretch);
            tally_clear(&training->stretch);
        }
    }
    if (!progress_bar_advance(&training->bar, rows)) return;
    char text[COUNT_TEXT];
    const char *name = training->trained.count ? training->trained.items[0].name : NULL;
    progress_bar_draw(&training->bar, count_text(training, text), name,
                      name ? tally_mean(&training->trained, name) : 0);
}

/* Ordinary values have fixed decimals, so that the lines form columns. */
static void print_means(const char *prefix, const Tally *tally) {
    EACH (mean, *tally) {
        double value = tally_mean(tally, mean->name);
        bool ordinary = value == 0 || (fabs(value) >= 0.01 && fabs(value) < 1000);
        printf(ordinary ? "  %s%s %.4f" : "  %s%s %.4g", prefix, mean->name, value);
    }
}

static void log_epoch(Training *training, bool tested) {
    const Position *at = &training->at;
    json_t *event = json_pack("{ss si}", "event", "epoch", "epoch", at->epoch + (at->batch > 0));
    if (at->batch) json_object_set_new(event, "partial", json_true());
    if (tested) json_object_set_new(event, "test", tally_to_json(&training->tested, json_object()));
    log_write(&training->log, tally_to_json(&training->trained, event));
}

/* With very many epochs, one test for each stretch of the training curve is enough. */
static bool test_is_plotted(const Training *training) {
    int64_t step = training->at.step;
    return step % curve_stretch(training) < training->batches || step >= training->last_step;
}

void report_line(Training *training, bool tested) {
    char text[QUANTITY_TEXT + COUNT_TEXT];
    progress_bar_erase(&training->bar);
    fputs(count_text(training, text), stdout);
    if (training->at.batch) printf(" (%d of %d steps)", training->at.batch, training->batches);
    print_means("", &training->trained);
    if (tested) print_means("test ", &training->tested);
    double now = nnc_seconds();
    printf("  %s\n", duration_text(now - training->line_time, text));
    fflush(stdout);
    training->line_time = now;

    if (training->log.stream && training->batches) log_epoch(training, tested);
    log_flush(&training->log);
    if (training->curves && tested && test_is_plotted(training)) add_point(training, "test", &training->tested);
    tally_clear(&training->trained);
}

bool report_finish(Training *training, Error *error) {
    const Options *options = training->options;
    const char *unit = training->batches ? "epoch" : "step";
    return (!options->plot || plot_write(options->plot, basename(options->file), unit, training->curves, error)) &&
           log_close(&training->log, error);
}

void report_free(Training *training) {
    progress_bar_erase(&training->bar);
    log_close(&training->log, &(Error){{0}});
    json_decref(training->curves);
}
