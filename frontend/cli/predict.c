#include "frontend/cli/rows.h"
#include "frontend/data/predictions.h"

#include <string.h>

/* An output as a field of one row. Its graph at the last batch's size must agree on what a row is. */
static bool describe_output(const Graph *graph, const Graph *last, int number, Field *field, Error *error) {
    const Output *output = &graph->outputs.items[number];
    const Shape *shape = &output->value->shape;
    *field =
        (Field){.name = output->name, .dtype = output->value->dtype, .shape.rank = shape->rank ? shape->rank - 1 : 0};
    memcpy(field->shape.dims, shape->dims + 1, field->shape.rank * sizeof *shape->dims);
    Shape expected = shape_insert(&field->shape, 0, graph->rows),
          expected_last = shape_insert(&field->shape, 0, last->rows);
    if (shape_equal(shape, &expected) && number < last->outputs.count &&
        shape_equal(&last->outputs.items[number].value->shape, &expected_last))
        return true;
    char text[SHAPE_TEXT];
    return fail(error,
                "predict needs one result for each row, but the output '%s' of '%s' is %s for %d rows; "
                "`nnc run` can read any output",
                output->name, graph->entry, shape_text(shape, text), graph->rows);
}

static bool describe_outputs(Task *task, const Rows *rows, PredictionsRequest *request, Error *error) {
    const char *entry = rows->entry->name;
    const Graph *graph = instance_graph(task->instance, entry, rows_batch(rows, 0).count);
    const Graph *last = instance_graph(task->instance, entry, rows_batch(rows, rows_batch_count(rows) - 1).count);
    if (!graph->outputs.count) return fail(error, "the entry '%s' has no outputs", entry);
    Field *outputs = NEW(&task->arena, Field, graph->outputs.count);
    *request = (PredictionsRequest){task->options->out, outputs, graph->outputs.count, rows->dataset};
    for (int i = 0; i < graph->outputs.count; i++)
        if (!describe_output(graph, last, i, &outputs[i], error)) return false;
    return true;
}

static bool write_predictions(Task *task, const Rows *rows, const PredictionsRequest *request, Predictions *predictions,
                              Error *error) {
    void **values = NEW(&task->arena, void *, request->output_count);
    for (int i = 0; i < request->output_count; i++)
        values[i] = arena_alloc(&task->arena, field_bytes(&request->outputs[i], rows_batch(rows, 0).count));
    for (int index = 0; index < rows_batch_count(rows); index++) {
        int size = rows_batch(rows, index).count;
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
    if (!entry->batch)
        return fail(error, "predict runs over rows, but the entry '%s' has no inputs; `nnc run` can run it",
                    entry->name);
    Rows rows;
    if (options->weights) PUSH(&task->arena, task->inputs, options->weights);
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
                   "in file order. The data needs no targets.",
    .example = "nnc predict model.lua --weights model.weights.safetensors --data new.csv --keep id -o answers.csv",
    .flags = (const FlagId[]){FLAG_DATA, FLAG_OUT_PREDICTIONS, FLAG_KEEP, FLAG_ENTRY, FLAG_NONE},
    .opens_model = true,
    .run_task = predict,
};
