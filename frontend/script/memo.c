/* Tracing, and skipping it. A script's top level always runs. A trace that then calls only pure functions, and changes
   nothing that the script can reach, is a function of the program's fingerprint, so the cache may hold its result. */
#include "frontend/script/memo.h"
#include "codegen/jit/cache.h"

#include <lualib.h>
#include <string.h>

/* What the cache holds. */
typedef struct {
    uint64_t result; /* of a trial, how many measures there are; of a trace, the program's digest */
    int64_t graphs;  /* that were traced for it */
    int64_t doubts;  /* whether they have any */
} Memo;

/* A program, as it stands now. */
typedef struct {
    lua_State *lua;
    int index; /* on the stack */
    Trial *trial;
    Digest state;
} Subject;

static Subject subject_at(lua_State *lua, int index, Trial *trial) {
    return (Subject){lua, index, trial, trial->impure ? NO_FINGERPRINT : fingerprint(lua, index)};
}

static bool may_use_cache(const Subject *subject) {
    return script_of(subject->lua)->use_cache && !subject->trial->impure && subject->state != NO_FINGERPRINT;
}

static Digest trial_key(const Subject *subject) {
    Digest key = subject->state;
    digest_text(&key, "trial");
    return key;
}

static Digest trace_key(const Subject *subject, const TraceRequest *requests, int count) {
    Digest key = subject->state;
    digest_text(&key, "trace");
    for (int k = 0; k < count; k++) {
        digest_text(&key, requests[k].entry);
        digest_number(&key, requests[k].rows);
        digest_number(&key, requests[k].fewest_rows);
    }
    return key;
}

/* It leaves math.random as the traces would have. */
static bool recall(const Subject *subject, Digest key, Memo *memo) {
    Arena arena = {0};
    Bytes content;
    bool found = may_use_cache(subject) && cache_read(&arena, key, &content) && content.size == sizeof *memo;
    if (found) memcpy(memo, content.data, sizeof *memo);
    arena_free(&arena);
    if (!found) return false;
    push_host_function(subject->lua, "skip_traces");
    lua_pushinteger(subject->lua, memo->graphs);
    lua_call(subject->lua, 1, 0);
    return true;
}

static void remember(const Subject *subject, Digest key, Memo memo) {
    if (may_use_cache(subject)) cache_write(key, (Bytes){(char *)&memo, sizeof memo});
}

/* The state of math.random is a userdata, its only upvalue. */
static void copy_generator(lua_State *lua, int to, int from) {
    memcpy(lua_touserdata(lua, to), lua_touserdata(lua, from), lua_rawlen(lua, from));
}

/* Calls the function below `arguments` values, for one result. `is_owed` says that math.random has already moved on for
   this work. Returns how many graphs it traced. */
static int64_t call_watched(const Subject *subject, Program *program, int arguments, bool is_owed) {
    lua_State *lua = subject->lua;
    Script *script = script_of(lua);
    int generator = lua_gettop(lua) - arguments, saved = generator + 1;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, script->generator);
    lua_newuserdatauv(lua, lua_rawlen(lua, -1), 0);
    lua_rotate(lua, generator, 2);
    copy_generator(lua, saved, generator);

    int64_t before = script->graphs_begun;
    purity_watch(lua);
    bool done = call_tracing(lua, program, arguments);
    subject->trial->impure |=
        !purity_verdict(lua) || subject->state == NO_FINGERPRINT || fingerprint(lua, subject->index) != subject->state;
    if (is_owed) copy_generator(lua, generator, saved);
    if (!done) lua_error(lua);
    lua_replace(lua, generator);
    lua_pop(lua, 1);
    return script->graphs_begun - before;
}

/* A program that lasts as long as the script. */
static Program *new_program(lua_State *lua) {
    Arena *arena = &script_of(lua)->arena;
    return arena_copy(arena, &(Program){.arena = arena}, sizeof(Program));
}

static Memo make_trial(const Subject *subject, bool is_owed) {
    lua_State *lua = subject->lua;
    subject->trial->made = false;
    push_host_function(lua, "try");
    lua_pushvalue(lua, subject->index);
    Memo memo = {.graphs = call_watched(subject, new_program(lua), 1, is_owed)};
    memo.result = (uint64_t)lua_tointeger(lua, -1);
    lua_pop(lua, 1);
    subject->trial->made = true;
    subject->trial->state = subject->state;
    return memo;
}

void try_program(lua_State *lua, int index, Trial *trial) {
    Subject subject = subject_at(lua, index, trial);
    Digest key = trial_key(&subject);
    Memo memo;
    if (!recall(&subject, key, &memo)) {
        memo = make_trial(&subject, false);
        remember(&subject, key, memo);
    }
    push_host_function(lua, "describe");
    lua_pushvalue(lua, index);
    lua_pushinteger(lua, (lua_Integer)memo.result);
    lua_call(lua, 2, 1);
}

typedef struct {
    const Definition *definition;
    const TraceRequest *requests;
    int count;
    int batch; /* that a sample stands for */
    Program *program;
    bool is_owed, recalled;
    Recollection recollection;
    LayerList *layers;
} Tracing;

static Subject push_subject(lua_State *lua, const Tracing *tracing) {
    lua_rawgeti(lua, LUA_REGISTRYINDEX, tracing->definition->reference);
    return subject_at(lua, lua_gettop(lua), tracing->definition->trial);
}

/* Pushes a function of the host and the program, after a trial if that was skipped. A pure trial is also made again if
   the program has changed since, so that skipping it makes no difference. */
static void push_call(const Subject *subject, const char *function) {
    const Trial *trial = subject->trial;
    if (!trial->made || (!trial->impure && trial->state != subject->state)) make_trial(subject, true);
    push_host_function(subject->lua, function);
    lua_pushvalue(subject->lua, subject->index);
}

static int trace_requests(lua_State *lua) {
    Tracing *tracing = lua_touserdata(lua, 1);
    Subject subject = push_subject(lua, tracing);
    push_call(&subject, "trace");
    lua_createtable(lua, tracing->count, 0);
    for (int k = 0; k < tracing->count; k++) {
        lua_createtable(lua, 0, 2);
        lua_pushstring(lua, tracing->requests[k].entry);
        lua_setfield(lua, -2, "entry");
        lua_pushinteger(lua, tracing->requests[k].rows);
        lua_setfield(lua, -2, "rows");
        lua_rawseti(lua, -2, k + 1);
    }
    tracing->program->guard = tracing->definition->guard;
    int64_t graphs = call_watched(&subject, tracing->program, 2, tracing->is_owed);
    for (int k = 0; k < tracing->count; k++) {
        Graph *graph = tracing->program->graphs.items[k];
        int fewest = tracing->requests[k].fewest_rows > 1 ? tracing->requests[k].fewest_rows : 1;
        if (fewest < graph->rows && find_twin(tracing->definition, graph, &(Error){{0}})) graph->fewest_rows = fewest;
    }
    if (may_use_cache(&subject))
        remember(&subject, trace_key(&subject, tracing->requests, tracing->count),
                 (Memo){program_digest(tracing->program), graphs, program_has_doubts(tracing->program)});
    return 0;
}

bool definition_trace(const Definition *definition, const TraceRequest *requests, int count, Program *program,
                      Error *error) {
    Tracing tracing = {.definition = definition, .requests = requests, .count = count, .program = program};
    return script_protect(definition->script, trace_requests, &tracing, error);
}

bool definition_trace_recalled(const Definition *definition, const TraceRequest *requests, int count, Program *program,
                               Error *error) {
    Tracing tracing = {
        .definition = definition, .requests = requests, .count = count, .program = program, .is_owed = true};
    return script_protect(definition->script, trace_requests, &tracing, error);
}

static int recall_requests(lua_State *lua) {
    Tracing *tracing = lua_touserdata(lua, 1);
    Subject subject = push_subject(lua, tracing);
    Memo memo = {0};
    tracing->recalled = recall(&subject, trace_key(&subject, tracing->requests, tracing->count), &memo);
    tracing->recollection = (Recollection){.digest = memo.result, .has_doubts = memo.doubts > 0};
    return 0;
}

bool definition_recall(const Definition *definition, const TraceRequest *requests, int count, Recollection *found) {
    Tracing tracing = {.definition = definition, .requests = requests, .count = count};
    Error ignored; /* tracing reports it */
    if (definition->script->use_cache) script_protect(definition->script, recall_requests, &tracing, &ignored);
    *found = tracing.recollection;
    return tracing.recalled;
}

static int trace_one_sample(lua_State *lua) {
    const Tracing *tracing = lua_touserdata(lua, 1);
    const Definition *definition = tracing->definition;
    /* Sampling starts with the batch itself, which leaves the trial up to date. Fingerprints would cost the others
       more than their tracing, so they are taken to leave the program as that one did. */
    bool is_first = tracing->requests->rows == tracing->batch;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, definition->reference);
    Subject subject = is_first
                          ? subject_at(lua, lua_gettop(lua), definition->trial)
                          : (Subject){lua, lua_gettop(lua), &(Trial){.made = true, .impure = true}, NO_FINGERPRINT};
    push_call(&subject, "sample");
    lua_pushstring(lua, tracing->requests->entry);
    lua_pushinteger(lua, tracing->batch);
    lua_pushinteger(lua, tracing->requests->rows);
    call_watched(&subject, tracing->program, 4, true);
    return 0;
}

const Graph *trace_sample(Arena *arena, const Definition *definition, const char *entry, int batch, int rows,
                          Error *error) {
    Program *program = arena_copy(arena, &(Program){.arena = arena, .guard = definition->guard}, sizeof(Program));
    Tracing tracing = {
        .definition = definition, .requests = &(TraceRequest){entry, rows}, .batch = batch, .program = program};
    return script_protect(definition->script, trace_one_sample, &tracing, error) ? program->graphs.items[0] : NULL;
}

static Digest serving_key(const Subject *subject, const Tracing *tracing) {
    Digest key = trace_key(subject, tracing->requests, 1);
    digest_text(&key, "served by");
    digest_number(&key, tracing->batch);
    return key;
}

static int recall_served(lua_State *lua) {
    Tracing *tracing = lua_touserdata(lua, 1);
    Subject subject = push_subject(lua, tracing);
    tracing->recalled = recall(&subject, serving_key(&subject, tracing), &(Memo){0});
    return 0;
}

static int remember_served(lua_State *lua) {
    const Tracing *tracing = lua_touserdata(lua, 1);
    Subject subject = push_subject(lua, tracing);
    remember(&subject, serving_key(&subject, tracing), (Memo){0});
    return 0;
}

static bool ask_about_serving(lua_CFunction ask, const Definition *definition, const char *entry, int batch, int rows) {
    Tracing tracing = {.definition = definition, .requests = &(TraceRequest){entry, rows}, .batch = batch};
    if (definition->script->use_cache) script_protect(definition->script, ask, &tracing, &(Error){{0}});
    return tracing.recalled;
}

bool recall_serving(const Definition *definition, const char *entry, int batch, int rows) {
    return ask_about_serving(recall_served, definition, entry, batch, rows);
}

void remember_serving(const Definition *definition, const char *entry, int batch, int rows) {
    ask_about_serving(remember_served, definition, entry, batch, rows);
}

static int trace_layers(lua_State *lua) {
    const Tracing *tracing = lua_touserdata(lua, 1);
    Subject subject = push_subject(lua, tracing);
    push_call(&subject, "layers");
    lua_pushstring(lua, tracing->requests->entry);
    call_watched(&subject, new_program(lua), 2, false);
    *tracing->layers = read_layers(lua);
    return 0;
}

bool definition_layers(const Definition *definition, const char *entry, LayerList *layers, Error *error) {
    Tracing tracing = {.definition = definition, .requests = &(TraceRequest){.entry = entry}, .layers = layers};
    return script_protect(definition->script, trace_layers, &tracing, error);
}

void script_use_cache(Script *script) { script->use_cache = true; }

void memo_open(lua_State *lua) {
    push_module(lua, LUA_MATHLIBNAME);
    lua_getfield(lua, -1, "random");
    lua_getupvalue(lua, -1, 1);
    luaL_checktype(lua, -1, LUA_TUSERDATA);
    script_of(lua)->generator = luaL_ref(lua, LUA_REGISTRYINDEX);
    lua_pop(lua, 2);
}
