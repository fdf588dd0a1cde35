#include "frontend/instance/explain.h"

#include "codegen/jit/cache.h"
#include "frontend/support/machine.h"
#include "frontend/support/warning.h"
#include "ir/graph/pack.h"
#include "ir/guard/explain.h"
#include "ir/interpreter/interpreter.h"
#include "ir/rows/growth.h"

#include <string.h>

enum {
    NEGLIGIBLE_BYTES = 64 << 20,    /* not worth the reading of the limits */
    SMALL_WORK = 20000,             /* operations on elements, which the interpreter does in about 0.1 ms */
    REJECTIONS_FOR_A_REPLAY = 1000, /* a replay costs some 250 runs, so this adds a quarter to each */
};

/* The graph of a true batch of these rows. */
static const Graph *graph_for(Arena *arena, const Instance *instance, const char *entry, int rows) {
    const nnc_plan_entry *chosen = nnc_find_entry(instance->model, entry, rows);
    const Graph *graph = chosen ? instance_graph(instance, entry, (int)chosen->rows) : NULL;
    return graph && graph->rows != rows ? graph_at_rows(arena, graph, rows) : graph;
}

static bool is_small(const Graph *graph) {
    int64_t work = 0;
    EACH (node, graph->nodes) {
        work += shape_elements(op_is_mapped((*node)->op) ? &(*node)->loops : &(*node)->shape);
        if (work > SMALL_WORK) return false;
    }
    return true;
}

/* The replay's doubles, and a copy of the variables, beside the model. */
static bool has_room(const Instance *instance, const Interpreter *interpreter) {
    double workspace = (double)interpreter->workspace_size * sizeof(double);
    if (workspace < NEGLIGIBLE_BYTES) return true;
    return workspace + 2.0 * (double)instance->build->plan.arena_bytes <= (double)usable_memory();
}

static bool copy_variable(Arena *arena, const Instance *instance, int number, void **variables) {
    if (variables[number]) return true;
    variables[number] = arena_alloc(arena, nnc_held_bytes(instance->model, number));
    return nnc_read_tensor(instance->model, number, variables[number]) == NNC_OK;
}

/* It copies only the variables that the graph's results need. */
static bool replay(const Instance *instance, const Graph *graph, int later_runs, Error *explanation) {
    Arena arena = {0};
    Interpreter interpreter = interpreter_plan(&arena, graph);
    int run_count = graph_run_count(graph);
    void **variables = NEW(&arena, void *, graph->program->variables.count);
    bool copied = has_room(instance, &interpreter) && copy_variable(&arena, instance, run_count, variables);
    EACH (node, graph->nodes)
        if (copied && (*node)->op == OP_READ && interpreter.offsets[(*node)->id] >= 0)
            copied = copy_variable(&arena, instance, (*node)->variable, variables);
    if (copied) *(uint32_t *)variables[run_count] -= later_runs;
    bool explained = copied && graph_explain_rejection(graph, variables, explanation);
    arena_free(&arena);
    return explained;
}

static bool replay_early_checks(const Instance *instance, const Graph *graph, int later_runs, Error *explanation) {
    Arena arena = {0};
    bool explained = replay(instance, graph_early_checks(&arena, graph), later_runs, explanation);
    arena_free(&arena);
    return explained;
}

static void find_cause(const Instance *instance, const Graph *graph, int later_runs, Error *explanation) {
    Replays *replays = instance->replays;
    if (graph && !is_small(graph)) {
        if (replay_early_checks(instance, graph, later_runs, explanation)) return;
        if (replays->explanation.message[0] && ++replays->unexplained < REJECTIONS_FOR_A_REPLAY) {
            fail(explanation, "it was not replayed, but in an earlier run %s", replays->explanation.message);
            return;
        }
    }
    if (!graph || !replay(instance, graph, later_runs, explanation))
        fail(explanation, "an index was out of range, or a value or gradient was not finite or came near to that");
    replays->unexplained = 0;
    replays->explanation = *explanation;
}

void explain_rejection(const Instance *instance, const char *entry, int rows, int later_runs, Error *explanation) {
    Team *team = instance->options.team;
    Arena arena = {0};
    if (team_leads(team)) find_cause(instance, graph_for(&arena, instance, entry, rows), later_runs, explanation);
    arena_free(&arena);
    team_follow(team, explanation, sizeof *explanation);
}

static Digest doubts_key(const Instance *instance, const char *entry, int rows) {
    Digest key = instance->traced;
    digest_text(&key, "doubts");
    digest_text(&key, entry);
    digest_number(&key, rows);
    return key;
}

static bool bears_out_any(Arena *arena, const Instance *instance, const char *entry, int rows, Bytes doubts) {
    Program program = {.arena = arena};
    EACH (variable, instance->program.variables) PUSH(arena, program.variables, *variable);
    Graph *graph = graph_new(&program, entry, rows);
    graph_unpack_checks(graph, doubts);
    return graph->checks.count && replay(instance, graph, 0, &(Error){{0}});
}

/* The cache keeps the doubts without their words, so a warm start traces only if it has something to say. */
void voice_doubts(const Instance *instance, const char *entry, int rows) {
    if (instance->has_no_doubts || !team_leads(instance->options.team)) return;
    Arena arena = {0};
    Bytes packed;
    Digest key = doubts_key(instance, entry, rows);
    bool uses_cache = instance->options.use_cache && instance->traced;
    bool is_cached = uses_cache && cache_read(&arena, key, &packed);
    const Graph *graph = NULL;
    if (!is_cached || bears_out_any(&arena, instance, entry, rows, packed))
        graph = graph_for(&arena, instance, entry, rows);
    if (graph) {
        const Graph *doubts = graph_early_doubts(&arena, graph);
        if (uses_cache && !is_cached) cache_write(key, graph_pack_checks(&arena, doubts));
        Error problem;
        EACH (doubt, doubts->checks)
            if (replay(instance, graph_of_check(&arena, doubts, doubt), 0, &problem)) warn_user("%s", problem.message);
    }
    arena_free(&arena);
}

void voice_doubts_at_times(const Instance *instance, const char *entry, int rows) {
    int *earlier = table_at(&instance->replays->arena, &instance->replays->runs, entry, strlen(entry));
    if (*earlier == INT32_MAX - 1) return;
    int calls = ++*earlier + 1;
    if ((calls & (calls - 1)) == 0) voice_doubts(instance, entry, rows);
}

void warn_if_negative_rate(const char *setting, double value) {
    const char *dot = strrchr(setting, '.');
    if (value < 0 && strcmp(dot ? dot + 1 : setting, "lr") == 0)
        warn_user("%s is below 0, so each step will raise the loss; if that is meant, say `maximize = true`", setting);
}
