#include "frontend/instance/instance.h"

#include "codegen/c/opencl.h"
#include "codegen/jit/compile.h"
#include "codegen/jit/plans.h"
#include "frontend/support/machine.h"

#include <string.h>

const char *path_stem(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
    return dot && dot != name ? arena_format(arena, "%.*s", (int)(dot - name), name) : name;
}

static Instance *instance_new(const Definition *definition, TraceRequests requests) {
    Arena arena = {0};
    Instance *instance = NEW(&arena, Instance, 1);
    *instance = (Instance){.arena = arena, .definition = definition, .program.arena = &instance->arena};
    EACH (request, requests) PUSH(&instance->arena, instance->requests, *request);
    return instance;
}

static bool trace(Instance *instance, Error *error) {
    const TraceRequests *requests = &instance->requests;
    return definition_trace(instance->definition, requests->items, requests->count, &instance->program, error);
}

static bool trace_recalled(const Instance *instance, Program *program, Error *error) {
    const TraceRequests *requests = &instance->requests;
    return definition_trace_recalled(instance->definition, requests->items, requests->count, program, error);
}

static bool plan(Instance *instance, const Target *target, int processes, Error *error) {
    Program *program = &instance->program;
    program->processes = processes;
    const char *name = path_stem(program->arena, instance->definition->path);
    if (target) instance->build = build_for_target(program, name, target, error);
    else if (processes <= 1) instance->build = build_for_reference(program, name, error);
    else fail(error, "the reference interpreter runs on one process only");
    return instance->build != NULL;
}

Instance *instance_plan(const Definition *definition, TraceRequests requests, const Target *target, int processes,
                        Error *error) {
    Instance *instance = instance_new(definition, requests);
    if (trace(instance, error) && plan(instance, target, processes, error)) return instance;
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

static int process_count(const Instance *instance) {
    return instance->options.team ? team_group(instance->options.team)->processes : 1;
}

/* One compilation's dealings with the cache of plans. */
typedef struct {
    const Target *target;
    Digest key;
    Bytes image, packed;
} Compilation;

/* Sets the key, and the instance's build if the cache has it. */
static bool look_up(Instance *instance, Compilation *c, Error *error) {
    if (!instance->options.use_cache) return true;
    PlanSource source = {.traced = instance->traced,
                         .name = path_stem(&instance->arena, instance->definition->path),
                         .target = c->target,
                         .processes = process_count(instance)};
    if (!plans_key(&source, &c->key, error)) return false;
    Bytes content;
    if (!instance->options.needs_schedules && cache_read(&instance->arena, c->key, &content))
        instance->build = plans_unpack(content, c->target, &instance->program, &c->image);
    return true;
}

/* Looks first without tracing, and then by the traced graphs. */
static bool find_build(Instance *instance, Compilation *c, Error *error) {
    const TraceRequests *requests = &instance->requests;
    Recollection found;
    bool recalled = definition_recall(instance->definition, requests->items, requests->count, &found);
    instance->traced = found.digest;
    instance->has_no_doubts = recalled && !found.has_doubts;
    if (recalled && !look_up(instance, c, error)) return false;
    if (instance->build) {
        instance->traced_late = arena_copy(&instance->arena, &(Program){.arena = &instance->arena}, sizeof(Program));
        return true;
    }
    if (!(recalled ? trace_recalled(instance, &instance->program, error) : trace(instance, error))) return false;
    instance->traced = program_digest(&instance->program);
    instance->has_no_doubts = !program_has_doubts(&instance->program);
    return look_up(instance, c, error);
}

static bool make_build(Instance *instance, Compilation *c, Error *error) {
    Arena *arena = instance->program.arena;
    if (!plan(instance, c->target, process_count(instance), error)) return false;
    if (instance->options.device.backend == BACKEND_OPENCL) opencl_translate(arena, instance->build);
    else if (!fits_in_memory(instance, error) || !native_image(arena, instance->build, &c->image, error)) return false;
    instance->was_compiled = true;
    c->packed = plans_pack(arena, instance->build, &instance->program, c->image);
    if (instance->options.use_cache) cache_write(c->key, c->packed);
    return true;
}

/* Keeps only what the cache would give, since schedules and functions would add to the model's own memory. */
static bool make_lean_build(Instance *instance, Compilation *c, Error *error) {
    Arena work = {0};
    Program traced = program_borrow(&instance->program, &work);
    bool made = make_build(instance, c, error);
    instance->program = traced;
    Bytes packed = {arena_copy(&instance->arena, c->packed.data, c->packed.size), c->packed.size};
    instance->build = made ? plans_unpack(packed, c->target, &instance->program, &c->image) : NULL;
    arena_free(&work);
    return made;
}

static bool load_code(Instance *instance, Bytes image, Error *error) {
    instance->code = native_map(instance->build, image, error);
    return instance->code && fits_in_memory(instance, error);
}

static bool compile(Instance *instance, Error *error) {
    Target target;
    Compilation c = {.target = &target};
    if (!device_target(instance->options.device, &target, error)) return false;
    if (instance->options.device.backend == BACKEND_CPU) target.cores = instance->options.threads;
    if (!find_build(instance, &c, error)) return false;
    bool is_native = instance->options.device.backend == BACKEND_CPU;
    if (!instance->build) {
        bool is_lean = is_native && !instance->options.needs_schedules;
        if (!(is_lean ? make_lean_build : make_build)(instance, &c, error)) return false;
        if (is_native) native_release_memory(instance->build);
    }
    return !is_native || load_code(instance, c.image, error);
}

static bool interpret(Instance *instance, Error *error) {
    return trace(instance, error) && plan(instance, NULL, process_count(instance), error) &&
           fits_in_memory(instance, error);
}

/* Sets `group_limit` if smaller work-groups would mend a failure. */
static bool start(Instance *instance, int *group_limit, Error *error) {
    const InstanceOptions *options = &instance->options;
    nnc_options opening = {.threads = options->threads, .seed = options->seed, .group = team_group(options->team)};
    if (options->device.backend == BACKEND_OPENCL) {
        opening.device = arena_format(&instance->arena, "opencl:%d", options->device.number);
        opening.cache = options->use_cache ? cache_folder(&instance->arena) : NULL;
    }
    nnc_status status = nnc_open(&instance->build->program, &opening, &instance->model);
    if (status == NNC_DEVICE && opening.device)
        *group_limit = (int)nnc_opencl_group_limit(&instance->build->program, options->device.number, opening.cache);
    if (opening.cache) cache_trim();
    return instance_ok(instance, status, error);
}

Instance *instance_open(const Definition *definition, TraceRequests requests, InstanceOptions options, Error *error) {
    Instance *instance = instance_new(definition, requests);
    instance->options = options;
    instance->replays = NEW(&instance->arena, Replays, 1);
    bool built = options.device.backend == BACKEND_REFERENCE ? interpret(instance, error) : compile(instance, error);
    options.device.group_limit = 0;
    if (built && start(instance, &options.device.group_limit, error)) return instance;
    instance_close(instance);
    return options.device.group_limit ? instance_open(definition, requests, options, error) : NULL;
}

void instance_close(Instance *instance) {
    if (!instance) return;
    if (instance->model) nnc_close(instance->model);
    native_unload(instance->code);
    if (instance->replays) arena_free(&instance->replays->arena);
    Arena arena = instance->arena;
    arena_free(&arena);
}

/* It has no graphs if a script has changed the program since it was compiled. */
static const Program *traced_program(const Instance *instance) {
    Program *late = instance->traced_late;
    if (!late) return &instance->program;
    Error ignored;
    if (!late->graphs.count && (!trace_recalled(instance, late, &ignored) || program_digest(late) != instance->traced))
        *late = (Program){.arena = late->arena};
    return late;
}

const Graph *instance_graph(const Instance *instance, const char *entry, int rows) {
    const Program *program = traced_program(instance);
    EACH (graph, program->graphs)
        if ((*graph)->rows == rows && strcmp((*graph)->entry, entry) == 0) return *graph;
    return NULL;
}

bool instance_ok(const Instance *instance, nnc_status status, Error *error) {
    return status == NNC_OK || fail(error, "%s", nnc_error(instance->model));
}
