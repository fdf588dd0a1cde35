/* The passes over graphs, judged by the interpreter. */
#include "ir/passes.h"

#include "ir/gradient/check.h"
#include "ir/graph/rows.h"
#include "tests/property/sample.h"

#include <criterion/criterion.h>

static bool optimizing_changes_nothing(Sample *sample) {
    Error error;
    const Graph *optimized = graph_optimize(sample->graph);
    cr_assert(graph_verify(optimized, &error), "seed %u: %s", sample->seed, error.message);
    Outcome expected = expected_outcome(sample), found = interpret_sample(sample, optimized);
    cr_expect(outcomes_agree(&expected, &found, &error), "seed %u: %s", sample->seed, error.message);
    return outcome_is_telling(&expected);
}

Test(passes, optimizing_keeps_the_results) { for_each_sample(300, 400, optimizing_changes_nothing); }

static bool gradients_are_slopes(Sample *sample) {
    sample->has_nan = false;
    GradientReport report = graph_check_gradients(sample->graph, sample_values(sample), 6);
    cr_expect_eq(report.failed, 0, "seed %u: element %ld of the gradient by %%%d is %g, but the slope is %g",
                 sample->seed, (long)report.element, report.by ? report.by->id : 0, report.gradient,
                 report.finite_difference);
    return report.compared > 0;
}

Test(passes, gradients_match_finite_differences) { for_each_sample(300, 200, gradients_are_slopes); }

typedef struct {
    Sample *sample;
    const Rows *rows;
    int row;
    double **before; /* each node's values, until the row was changed */
} RowChange;

static void change_row(void *context, const Node *node, double *values) {
    RowChange *change = context;
    int64_t count = shape_elements(&node->shape), inner = 1;
    const double *before = change->before[node->id];
    Rows rows = change->rows[node->id];
    if (!before) change->before[node->id] = arena_copy(&change->sample->arena, values, (size_t)count * sizeof *values);
    if (!before || rows.kind > ROWS_APART) return;
    for (int a = rows.axis + 1; a < node->shape.rank; a++) inner *= node->shape.dims[a];
    for (int64_t i = 0; i < count; i++) {
        bool in_row = rows.kind == ROWS_APART && i / inner / rows.run % change->sample->graph->rows == change->row;
        if (in_row && node->op == OP_READ) values[i] = 1 - values[i];
        if (!in_row && values[i] != before[i] && values[i] == values[i])
            cr_assert_fail("seed %u: element %ld of %%%d depends on another row", change->sample->seed, (long)i,
                           node->id);
    }
}

static bool rows_are_where_claimed(Sample *sample) {
    const Graph *graph = sample->graph;
    if (graph->rows < 2) return false;
    RowChange change = {sample, graph_trace_rows(&sample->arena, graph), (int)(sample->seed % (uint32_t)graph->rows),
                        NEW(&sample->arena, double *, graph->nodes.count)};
    Interpreter interpreter = interpreter_plan(&sample->arena, graph);
    interpreter.observe = change_row;
    interpreter.context = &change;
    double *workspace = NEW(&sample->arena, double, interpreter.workspace_size);
    for (int run = 0; run < 2; run++) interpreter_run(&interpreter, sample_values(sample), workspace);
    return true;
}

Test(passes, a_row_reaches_only_the_elements_traced_to_it) { for_each_sample(300, 400, rows_are_where_claimed); }
