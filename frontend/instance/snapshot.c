#include "frontend/instance/snapshot.h"

#include "frontend/support/machine.h"
#include "ir/interpreter/interpreter.h"

#include <stdlib.h>

bool snapshot_take(Snapshot *snapshot, const Instance *instance, SnapshotScope scope, Error *error) {
    snapshot_free(snapshot);
    snapshot->variables = calloc(instance->program.variables.count + 1, sizeof(void *));
    if (!snapshot->variables) return fail(error, "out of memory");
    snapshot->count = instance->program.variables.count;
    for (int i = 0; i < snapshot->count; i++) {
        nnc_info info;
        if (!instance_ok(instance, nnc_describe(instance->model, i, &info), error)) return false;
        if (scope == SNAPSHOT_WEIGHTS && info.role != NNC_PARAMETER && info.role != NNC_BUFFER) continue;
        snapshot->variables[i] = malloc(info.bytes);
        if (!snapshot->variables[i]) return fail(error, "out of memory for a copy of %s", info.name);
        if (!instance_ok(instance, nnc_read_tensor(instance->model, i, snapshot->variables[i]), error)) return false;
    }
    return true;
}

bool snapshot_restore(const Snapshot *snapshot, const Instance *instance, Error *error) {
    for (int i = 0; i < snapshot->count; i++) {
        const void *values = snapshot->variables[i];
        if (values && !instance_ok(instance, nnc_write_tensor(instance->model, i, values), error)) return false;
    }
    return true;
}

void snapshot_free(Snapshot *snapshot) {
    for (int i = 0; i < snapshot->count; i++) free(snapshot->variables[i]);
    free((void *)snapshot->variables);
    *snapshot = (Snapshot){0};
}

/* The graph at which the runtime ran these rows: the smallest that holds them. */
static const Graph *graph_for(const Instance *instance, const char *entry, int rows) {
    const nnc_plan_entry *chosen = nnc_find_entry(instance->model, entry, rows);
    return chosen ? instance_graph(instance, entry, (int)chosen->rows) : NULL;
}

static bool replay(const Instance *instance, const Graph *graph, int later_runs, Error *explanation) {
    Arena arena = {0};
    double workspace = (double)interpreter_plan(&arena, graph).workspace_size * sizeof(double);
    arena_free(&arena);
    if (workspace + 2.0 * (double)instance->build->plan.arena_bytes > (double)usable_memory()) return false;
    Snapshot snapshot = {0};
    int run_count = graph_run_count(graph);
    bool explained = snapshot_take(&snapshot, instance, SNAPSHOT_ALL, explanation);
    if (explained) {
        *(int32_t *)snapshot.variables[run_count] -= later_runs;
        explained = graph_explain_rejection(graph, snapshot.variables, explanation);
    }
    snapshot_free(&snapshot);
    return explained;
}

void explain_rejection(const Instance *instance, const char *entry, int rows, int later_runs, Error *explanation) {
    Team *team = instance->options.team;
    const Graph *graph = team_leads(team) ? graph_for(instance, entry, rows) : NULL;
    if (!graph || !replay(instance, graph, later_runs, explanation))
        fail(explanation, "an index was out of range, or a value or gradient was not finite or came near to that");
    team_follow(team, explanation, sizeof *explanation);
}
