#include "frontend/cli/check/check.h"

#include "frontend/instance/explain.h"
#include "ir/gradient/check.h"
#include "ir/passes.h"

#include <inttypes.h>

/* Each finite difference takes runs of the interpreter, so gradients are checked on few rows and elements. */
enum { GRADIENT_ROWS = 3, GRADIENT_SAMPLES = 4 };
enum { MOST_RUNS = 16 };

typedef struct {
    Task *task;
    int checks, failures;
} Checker;

static void print_verdict(Checker *checker, bool passed, const char *entry) {
    checker->checks++;
    checker->failures += !passed;
    printf("%-4s %s: ", passed ? "ok" : "FAIL", entry);
}

static void print_agreement(Checker *checker, const Graph *graph, const Agreement *agreement) {
    print_verdict(checker, agreement->error <= 1, graph->entry);
    printf("%d tensor%s against the interpreter", agreement->compared, agreement->compared == 1 ? "" : "s");
    if (agreement->error > 0)
        printf("; the worst, %s, is off by %.2g of its tolerance", agreement->worst, agreement->error);
    putchar('\n');
}

static void print_gradients(Checker *checker, const Graph *graph, const GradientReport *report) {
    print_verdict(checker, report->failed == 0, graph->entry);
    printf("%d gradient%s against finite differences", report->compared, report->compared == 1 ? "" : "s");
    if (report->skipped) printf(", %d more skipped at kinks", report->skipped);
    if (report->failed) {
        char text[ORIGIN_TEXT];
        const Node *by = report->by;
        printf("; %d differ, as does that by element %" PRId64 " of %s: %g against %g", report->failed, report->element,
               by->op == OP_READ ? graph->program->variables.items[by->variable].name : origin_text(&by->origin, text),
               report->gradient, report->finite_difference);
    }
    putchar('\n');
}

/* A snapshot's inputs have at least the rows of any graph, and a graph reads the leading ones. */
static void check_gradients(Checker *checker, const Rows *rows, const Snapshot *before) {
    const Instance *instance = checker->task->instance;
    const char *entry = rows->entry->name;
    int size = rows_batch(rows, 0).count;
    const Graph *graph = size > GRADIENT_ROWS ? instance_graph(instance, entry, GRADIENT_ROWS) : NULL;
    if (!graph) graph = instance_graph(instance, entry, size);
    GradientReport report = graph_check_gradients(graph, before->variables, GRADIENT_SAMPLES);
    if (report.compared || report.skipped) print_gradients(checker, graph, &report);
}

static void print_rejection(Checker *checker, const Rows *rows, const Graph *graph) {
    Error cause;
    explain_rejection(checker->task->instance, graph->entry, graph->rows, 0, &cause);
    print_verdict(checker, false, graph->entry);
    printf("rejected%s: %s\n", graph->rows && !rows->dataset ? " on random rows, which --data replaces" : "",
           cause.message);
}

static bool wants_another_run(const Graph *graph, const Agreement *agreement, int runs) {
    if (runs < (graph->assignments.count && graph->rows ? 2 : 1)) return true;
    return agreement->assigns_parameters && !agreement->moved_parameters && runs < MOST_RUNS;
}

/* A second run starts from moments that are not zero, and accumulation may take more before it updates. */
static bool check_runs(Checker *checker, const Rows *rows, Snapshot *before, Error *error) {
    const Instance *instance = checker->task->instance;
    const Graph *graph = instance_graph(instance, rows->entry->name, rows_batch(rows, 0).count);
    Agreement agreement = {0};
    for (int runs = 0; wants_another_run(graph, &agreement, runs); runs++) {
        if (!rows_write_sample(rows, instance, rows_sample(checker->task, rows, runs), error) ||
            !snapshot_take(before, instance, SNAPSHOT_ALL, error))
            return false;
        nnc_status status = nnc_run(instance->model, graph->entry, graph->rows);
        if (status == NNC_REJECTED) {
            print_rejection(checker, rows, graph);
            return true;
        }
        if (!instance_ok(instance, status, error) ||
            !compare_with_interpreter(instance, graph, before, &agreement, error))
            return false;
    }
    print_agreement(checker, graph, &agreement);
    check_gradients(checker, rows, before);
    return true;
}

/* Every entry starts from the same state. */
static bool check_entry(Checker *checker, const Rows *rows, Error *error) {
    const Instance *instance = checker->task->instance;
    Snapshot start = {0}, before = {0};
    bool checked = snapshot_take(&start, instance, SNAPSHOT_ALL, error) && check_runs(checker, rows, &before, error) &&
                   snapshot_restore(&start, instance, error);
    snapshot_free(&before);
    snapshot_free(&start);
    fflush(stdout);
    return checked;
}

static bool request_checks(Task *task, const Entry *entry, Rows *rows, Error *error) {
    if (!rows_open_samples(task, entry, rows, error)) return false;
    int size = rows_batch(rows, 0).count;
    request_entry(&task->arena, &task->requests, entry, size);
    if (size > GRADIENT_ROWS && entry_takes_rows(task->definition, entry, GRADIENT_ROWS, error))
        request_entry(&task->arena, &task->requests, entry, GRADIENT_ROWS);
    return true;
}

static bool check(Task *task, Error *error) {
    const Definition *definition = task->definition;
    const char *only = task->options->entry;
    const Entry *leader = only ? find_entry(definition, only, error) : definition_entry(definition, "train");
    if (only && !leader) return false;
    LIST(const Entry *) entries = {0};
    if (leader) PUSH(&task->arena, entries, leader);
    EACH (entry, definition->entries)
        if (!only && entry != leader) PUSH(&task->arena, entries, entry);

    Rows *rows = NEW(&task->arena, Rows, entries.count);
    for (int i = 0; i < entries.count; i++)
        if (!request_checks(task, entries.items[i], &rows[i], error)) return false;
    task->needs_schedules = true;
    if (!task_start(task, error)) return false;
    Checker checker = {.task = task};
    for (int i = 0; i < entries.count; i++)
        if (!check_entry(&checker, &rows[i], error)) return false;
    return !checker.failures || fail(error, "%d of %d checks failed", checker.failures, checker.checks);
}

const Command check_command = {
    .name = "check",
    .operand = "MODEL.lua",
    .summary = "Compare a model's kernels with the interpreter, and its gradients with finite differences",
    .description = "Runs each entry on random rows or on --data, and compares its outputs and all "
                   "that it changed with the reference interpreter. It also compares each gradient with finite "
                   "differences, away from kinks and with detached values held fixed.",
    .example = "nnc check model.lua --backend opencl",
    .flags = (const FlagId[]){FLAG_ENTRY, FLAG_DATA, FLAG_NONE},
    .opens_model = true,
    .run_task = check,
};
