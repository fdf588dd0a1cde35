#include "frontend/instance/instance.h"

#include "codegen/c/opencl.h"
#include "codegen/jit/cache.h"
#include "frontend/support/machine.h"
#include "frontend/support/spelling.h"

#include <string.h>

void request_entry(Arena *arena, TraceRequests *requests, const Entry *entry, int rows) {
    TraceRequest request = {entry->name, entry->batch ? rows : 0};
    EACH (other, *requests)
        if (other->rows == request.rows && strcmp(other->entry, request.entry) == 0) return;
    PUSH(arena, *requests, request);
}

const char *path_stem(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
    return dot && dot != name ? arena_format(arena, "%.*s", (int)(dot - name), name) : name;
}

static Build *plan(Instance *instance, TraceRequests requests, const Target *target, int processes, Error *error) {
    Program *program = &instance->program;
    program->arena = &instance->arena;
    if (!definition_trace(instance->definition, requests.items, requests.count, program, error)) return NULL;
    program->processes = processes;
    const char *name = path_stem(program->arena, instance->definition->path);
    if (target) return build_for_target(program, name, target, error);
    if (processes <= 1) return build_for_reference(program, name, error);
    fail(error, "the reference interpreter runs on one process only");
    return NULL;
}

Instance *instance_plan(const Definition *definition, TraceRequests requests, const Target *target, int processes,
                        Error *error) {
    Arena arena = {0};
    Instance *instance = NEW(&arena, Instance, 1);
    *instance = (Instance){.arena = arena, .definition = definition};
    instance->build = plan(instance, requests, target, processes, error);
    if (instance->build) return instance;
    instance_close(instance);
    return NULL;
}

/* The system would grant the arena, and end the process once training had touched enough of it. */
static bool fits_in_memory(const Instance *instance, Error *error) {
    const nnc_plan *built = &instance->build->plan;
    double needed = (double)built->arena_bytes + (double)built->scratch_bytes * instance->options.threads;
    double usable = (double)usable_memory();
    char needed_text[QUANTITY_TEXT], usable_text[QUANTITY_TEXT];
    return needed <= usable ||
           fail(error, "%s needs %s of memory, but this machine has %s; make the model or the batch smaller",
                instance->definition->path, quantity_text(needed, "B", needed_text),
                quantity_text(usable, "B", usable_text));
}

static bool start(Instance *instance, Error *error) {
    const InstanceOptions *options = &instance->options;
    nnc_options opening = {.threads = options->threads, .seed = options->seed, .group = team_group(options->team)};
    if (options->device.backend == BACKEND_OPENCL) {
        opencl_translate(&instance->arena, instance->build);
        opening.device = arena_format(&instance->arena, "opencl:%d", options->device.number);
        opening.cache = options->use_cache ? cache_folder(&instance->arena) : NULL;
    } else if (!fits_in_memory(instance, error)) {
        return false;
    }
    if (options->device.backend == BACKEND_CPU) {
        instance->code = native_load(instance->build, options->use_cache, error);
        if (!instance->code) return false;
    }
    nnc_status status = nnc_open(&instance->build->program, &opening, &instance->model);
    if (opening.cache) cache_trim();
    return instance_ok(instance, status, error);
}

Instance *instance_open(const Definition *definition, TraceRequests requests, InstanceOptions options, Error *error) {
    Target target;
    bool compiled = options.device.backend != BACKEND_REFERENCE;
    if (compiled && !device_target(options.device, &target, error)) return NULL;
    if (options.device.backend == BACKEND_CPU) target.cores = options.threads;
    int processes = options.team ? team_group(options.team)->processes : 1;
    Instance *instance = instance_plan(definition, requests, compiled ? &target : NULL, processes, error);
    if (!instance) return NULL;
    instance->options = options;
    if (start(instance, error)) return instance;
    instance_close(instance);
    return NULL;
}

void instance_close(Instance *instance) {
    if (!instance) return;
    if (instance->model) nnc_close(instance->model);
    native_unload(instance->code);
    Arena arena = instance->arena;
    arena_free(&arena);
}

const Graph *instance_graph(const Instance *instance, const char *entry, int rows) {
    EACH (graph, instance->program.graphs)
        if ((*graph)->rows == rows && strcmp((*graph)->entry, entry) == 0) return *graph;
    return NULL;
}

bool instance_ok(const Instance *instance, nnc_status status, Error *error) {
    return status == NNC_OK || fail(error, "%s", nnc_error(instance->model));
}

const Entry *find_entry(const Definition *definition, const char *name, Error *error) {
    const Entry *found = definition_entry(definition, name);
    if (found) return found;
    Spelling spelling = {.typed = name};
    fail(error, "%s has no entry '%s', only", definition->path, name);
    EACH (entry, definition->entries) {
        fail(error, "%s%s %s", error->message, entry == definition->entries.items ? "" : ",", entry->name);
        spelling_offer(&spelling, entry->name);
    }
    spelling_suggest(&spelling, "", error);
    return NULL;
}

bool entry_takes_rows(const Definition *definition, const Entry *entry, int rows, Error *error) {
    Arena arena = {0};
    Program program = {.arena = &arena};
    bool traced = definition_trace(definition, &(TraceRequest){entry->name, rows}, 1, &program, error);
    arena_free(&arena);
    return traced;
}
