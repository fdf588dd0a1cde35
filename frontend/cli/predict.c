#include "frontend/cli/rows.h"
#include "frontend/data/predictions.h"

#include <string.h>

/* What the entry gives for one size of batch. */
typedef struct {
    const char *entry;
    int rows;
    Results outputs;
} Yield;

static Yield yield_of(Task *task, const Rows *rows, int batch) {
    const char *entry = rows->entry->name;
    int count = rows_batch(rows, batch).count;
    return (Yield){entry, count, instance_results(&task->arena, task->instance, entry, count)};
}

static Field row_of(const Result *output) {
    const Shape *shape = &output->shape;
    Field row = {.name = output->name, .dtype = output->dtype, .shape.rank = shape->rank ? shape->rank - 1 : 0};
    memcpy(row.shape.dims, shape->dims + 1, row.shape.rank * sizeof *shape->dims);
    return row;
}

static bool is_rows_of(const Yield *yield, int number, const Field *row) {
    Shape expected = shape_insert(&row->shape, 0, yield->rows);
    return number < yield->outputs.count && shape_equal(&yield->outputs.items[number].shape, &expected);
}

/* The first batch and the last must agree on what a row is. */
static bool check_rows(const Yield *first, const Yield *last, const Field *outputs, Error *error) {
    for (int i = 0; i < first->outputs.count; i++) {
        char text[SHAPE_TEXT];
        if (is_rows_of(first, i, &outputs[i]) && is_rows_of(last, i, &outputs[i])) continue;
        return fail(error,
                    "predict needs one result for each row, but the output '%s' of '%s' is %s for %d rows; "
                    "`nnc run` can read any output",
                    outputs[i].name, first->entry, shape_text(&first->outputs.items[i].shape, text), first->rows);
    }
    return true;
}

/* The first size that all the outputs share, or 0. */
static int common_rows(Results outputs) {
    int rows = outputs.items[0].shape.dims[0];
    EACH (output, outputs)
        if (output->shape.rank == 0 || output->shape.dims[0] != rows) return 0;
    return rows;
}

/* An entry without inputs makes its own rows, as a generator does. Failing that, all its outputs are one row. */
static const Dataset *made_rows(Task *task, Results made, Field *outputs) {
    int rows = common_rows(made);
    for (int i = 0; !rows && i < made.count; i++) outputs[i].shape = made.items[i].shape;
    Dataset *dataset = dataset_without_fields(rows ? rows : 1);
    PUSH(&task->arena, task->datasets, dataset);
    return dataset;
}

static bool describe_outputs(Task *task, const Rows *rows, PredictionsRequest *request, Error *error) {
    Yield first = yield_of(task, rows, 0), last = yield_of(task, rows, rows_batch_count(rows) - 1);
    if (!first.outputs.count) return fail(error, "the entry '%s' has no outputs", first.entry);
    Field *outputs = NEW(&task->arena, Field, first.outputs.count);
    for (int i = 0; i < first.outputs.count; i++) outputs[i] = row_of(&first.outputs.items[i]);
    const Dataset *dataset = rows->dataset ? rows->dataset : made_rows(task, first.outputs, outputs);
    *request = (PredictionsRequest){task->options->out, outputs, first.outputs.count, dataset};
    return !rows->dataset || check_rows(&first, &last, outputs, error);
}

static int rows_predicted(const Rows *rows, const PredictionsRequest *request, int batch) {
    return rows->dataset ? rows_batch(rows, batch).count : dataset_rows(request->dataset);
}

static bool write_predictions(Task *task, const Rows *rows, const PredictionsRequest *request, Predictions *predictions,
                              Error *error) {
    void **values = NEW(&task->arena, void *, request->output_count);
    for (int i = 0; i < request->output_count; i++)
        values[i] = arena_alloc(&task->arena, field_bytes(&request->outputs[i], rows_predicted(rows, request, 0)));
    for (int index = 0; index < rows_batch_count(rows); index++) {
        int size = rows_predicted(rows, request, index);
        if (!rows_run(rows, task->instance, index, error)) return false;
        for (int i = 0; i < request->output_count; i++) {
            const Field *output = &request->outputs[i];
            nnc_status status = nnc_read(task->instance->model, output->name, values[i], field_bytes(output, size));
            if (!instance_ok(task->instance, status, error)) return false;
        }
        if (!predictions_add(predictions, (const void *const *)values, size, error)) return false;
    }
    return predictions_commit(predictions, error);
}

static bool predict(Task *task, Error *error) {
    const Options *options = task->options;
    const Entry *entry = find_entry(task->definition, options->entry ? options->entry : "predict", error);
    if (!entry) return false;
    if (!entry->batch && options->keep.count)
        return fail(error, "the entry '%s' has no inputs, so there is no column for --keep", entry->name);
    Rows rows;
    EACH (file, task->weights) PUSH(&task->arena, task->inputs, file->path);
    if (!rows_open_test(task, entry, &rows, error) || !task_check_output(task, options->out, error)) return false;
    rows_request(task, &rows);
    PredictionsRequest request = {0};
    if (!task_start(task, error) || !describe_outputs(task, &rows, &request, error)) return false;
    task_warn_if_untrained(task);
    Predictions *predictions = predictions_open(&request, error);
    bool written = predictions && write_predictions(task, &rows, &request, predictions, error);
    predictions_close(predictions);
    return written;
}

const Command predict_command = {
    .name = "predict",
    .operand = "MODEL.lua",
    .summary = "Write a model's outputs for each row",
    .description = "Runs the entry `predict` over --data, or else over the script's test data, and writes its outputs "
                   "in file order. The data needs no targets. An entry without inputs runs once.",
    .example = "nnc predict model.lua --weights model.weights.safetensors --data new.csv --keep id -o answers.csv",
    .flags = (const FlagId[]){FLAG_DATA, FLAG_OUT_PREDICTIONS, FLAG_KEEP, FLAG_ENTRY, FLAG_NONE},
    .opens_model = true,
    .run_task = predict,
};
