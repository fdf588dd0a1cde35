/* Schedules each graph, lowers the distinct kernels, and writes down the plan. */
#include "codegen/plan/build.h"

#include "codegen/lower/lower.h"
#include "codegen/plan/tensors.h"
#include "codegen/schedule/fuse/fuse.h"
#include "codegen/schedule/memory/memory.h"
#include "codegen/schedule/scheduler.h"
#include "codegen/schedule/tree/pattern.h"
#include "codegen/schedule/tree/shrinkage.h"
#include "ir/graph/bound.h"
#include "ir/passes.h"

#include <string.h>

_Static_assert((int)MAX_NESTING <= NNC_MOST_LOOPS, "the runtime can follow every recurrence");

typedef struct {
    Arena *arena;
    Build *build;
    Schedules schedules;
    const bool *fixed;  /* by variable, or NULL */
    const Graph *graph; /* whose stages are being added */
    nnc_plan_place *places;
    uint64_t temporaries; /* where they start in the arena */
    Patterns patterns;    /* one for each of the build's functions */
    LIST(nnc_plan_entry) entries;
    LIST(nnc_plan_constant) constants;
    LIST(nnc_plan_stage) stages;
    LIST(nnc_plan_job) jobs;
    LIST(nnc_plan_call) calls;
    LIST(uint64_t) args;
} Builder;

static bool schedule_graphs(Builder *b, Program *program, Error *error) {
    int count = program->graphs.count;
    Graph **graphs = NEW(b->arena, Graph *, count);
    for (int g = 0; g < count; g++) {
        const Graph *traced = program->graphs.items[g];
        if (b->build->target.keeps_denormals) traced = graph_flush_moments(graph_open_rows(traced));
        graphs[g] = program->processes > 1 && traced->rows ? graph_distribute(traced) : graph_optimize(traced);
    }
    if (!schedule_program(program, graphs, &b->build->target, &b->schedules, error)) return false;
    for (int g = 0; g < count; g++) PUSH(b->arena, b->build->schedules, b->schedules.entries[g]);
    return true;
}

/* `end` is that of the arena, or of the fixed weights. */
static nnc_plan_place place_at(Builder *b, const Program *program, int number, uint64_t *end) {
    const Variable *variable = &program->variables.items[number];
    const Layout *layout = variable_layout(program, b->schedules.layouts, number);
    if (!layout->chosen) return dense_place(&b->build->program.tensors[number], end);
    nnc_plan_place place = {.offset = reserve_bytes(end, tensor_reserved_bytes(variable->dtype, layout)),
                            .bytes = (uint64_t)(layout->elements * dtype_size(variable->dtype)),
                            .block_axis = layout->inner,
                            .block = layout->block,
                            .block_stride = layout->block_stride};
    memcpy(place.strides, layout->strides, sizeof place.strides);
    return place;
}

static nnc_plan_place place_variable(Builder *b, const Program *program, int number) {
    nnc_plan *plan = &b->build->plan;
    if (!b->fixed || !b->fixed[number]) return place_at(b, program, number, &plan->arena_bytes);
    nnc_plan_place place = place_at(b, program, number, &plan->fixed_bytes);
    place.offset += NNC_FIXED;
    return place;
}

static void place_literals(Builder *b, const Schedule *schedule) {
    EACH (member, schedule->tensors) {
        Tensor *tensor = *member;
        if (tensor->storage != STORAGE_LITERAL) continue;
        uint64_t bytes = (uint64_t)(tensor->layout->elements * dtype_size(tensor->dtype));
        tensor->offset = reserve_bytes(&b->build->plan.arena_bytes, bytes);
        PUSH(b->arena, b->constants, (nnc_plan_constant){tensor->offset, bytes, tensor->data});
    }
}

/* What outlives a run comes first. The entries then share one region for their temporaries. */
static void lay_out_arena(Builder *b, const Program *program) {
    nnc_plan *plan = &b->build->plan;
    const nnc_program *described = &b->build->program;
    plan->places = b->places = NEW(b->arena, nnc_plan_place, described->tensor_count);
    plan->accepted = reserve_bytes(&b->build->plan.arena_bytes, sizeof(int32_t));
    for (int t = 0; t < (int)described->tensor_count; t++)
        b->places[t] = t < program->variables.count ? place_variable(b, program, t)
                                                    : dense_place(&described->tensors[t], &plan->arena_bytes);
    if (plan->fixed_bytes) plan->fixed_bytes += NNC_SLACK;
    EACH (tensor, b->schedules.packing->tensors)
        if ((*tensor)->storage == STORAGE_PACKED)
            (*tensor)->offset =
                reserve_bytes(&plan->arena_bytes, tensor_reserved_bytes((*tensor)->dtype, (*tensor)->layout));
    uint64_t temporary_bytes = 0;
    EACH (schedule, b->build->schedules) {
        place_literals(b, *schedule);
        if ((*schedule)->temporary_bytes > temporary_bytes) temporary_bytes = (*schedule)->temporary_bytes;
        if ((*schedule)->scratch_bytes > plan->scratch_bytes) plan->scratch_bytes = (*schedule)->scratch_bytes;
    }
    b->temporaries = reserve_bytes(&b->build->plan.arena_bytes, temporary_bytes);
    plan->temporary_bytes = plan->arena_bytes - b->temporaries;
}

static uint64_t tensor_offset(const Builder *b, const nnc_plan_entry *entry, const Tensor *tensor) {
    switch (tensor->storage) {
    case STORAGE_TEMPORARY:
    case STORAGE_EXCHANGED: return b->temporaries + tensor->offset;
    case STORAGE_PACKED: return b->schedules.packing->tensors.items[tensor->number]->offset;
    case STORAGE_VARIABLE: return b->places[tensor->number].offset;
    case STORAGE_OUTPUT: return b->places[entry->outputs[tensor->number].tensor].offset;
    case STORAGE_VERDICT: return b->build->plan.accepted;
    default: return tensor->offset;
    }
}

static int function_of(Builder *b, const Kernel *kernel) {
    const Target *target = &b->build->target;
    const Kernel *pattern = pattern_of(&b->patterns, kernel);
    if (pattern->id == b->build->functions.count) {
        LoopFunction *f = loop_function(b->arena, target, kernel_title(b->arena, kernel));
        (target->kind == NNC_PLAN_OPENCL_GPU ? gpu_lower : cpu_lower)(f, pattern, target);
        PUSH(b->arena, b->build->functions, f);
    }
    char text[ORIGIN_TEXT];
    EACH (origin, kernel->origins) loop_note(b->build->functions.items[pattern->id], origin_text(origin, text));
    return pattern->id;
}

static void add_call(Builder *b, const nnc_plan_entry *entry, const Kernel *kernel) {
    nnc_plan_call call = {(uint32_t)function_of(b, kernel), (uint32_t)b->args.count};
    PUSH(b->arena, b->calls, call);
    EACH (access, kernel->accesses) {
        uint64_t distance = (uint64_t)(pattern_distance(*access) * dtype_size((*access)->tensor->dtype));
        PUSH(b->arena, b->args, tensor_offset(b, entry, (*access)->tensor) + distance);
    }
    if (shrinking_axes(kernel)) PUSH(b->arena, b->args, b->places[graph_bounding_counter(b->graph)].offset);
    EACH (fetch, kernel->fetches)
        PUSH(b->arena, b->args,
             tensor_offset(b, entry, fetch->tensor) + (uint64_t)fetch_distance(fetch) * sizeof(float));
}

/* A kernel's own code has the loops that lie below the steps and the parallel ones. */
static void add_calls(Builder *b, const nnc_plan_entry *entry, const Tree *tree) {
    int head = b->calls.count;
    if (tree->kernel) add_call(b, entry, tree->kernel);
    if (tree->kind == TREE_STEPS) PUSH(b->arena, b->calls, (nnc_plan_call){.loop.steps = (uint32_t)tree->extent});
    EACH (child, tree->children) add_calls(b, entry, *child);
    if (tree->kind == TREE_STEPS) b->calls.items[head].loop.length = (uint32_t)(b->calls.count - head - 1);
}

/* The runtime counts a job's parallel loops as one. */
static void add_job(Builder *b, const nnc_plan_entry *entry, const Tree *job) {
    uint32_t first = (uint32_t)b->calls.count, turn = (uint32_t)tree_first_kernel(job)->turn;
    if (turn) PUSH(b->arena, b->calls, (nnc_plan_call){.loop.steps = turn});
    add_calls(b, entry, job);
    uint32_t count = (uint32_t)b->calls.count - first;
    if (turn) b->calls.items[first].loop.length = count - 1;
    PUSH(b->arena, b->jobs, (nnc_plan_job){first, count, (uint32_t)(job_tiles(job) / (turn ? turn : 1))});
    b->stages.items[b->stages.count - 1].job_count++;
}

/* An exchange opens the stage that follows it. */
static void add_stages(Builder *b, const nnc_plan_entry *entry, const Tree *sequence) {
    bool is_open = false;
    EACH (item, sequence->children) {
        const Tree *child = *item;
        const Kernel *exchange = child->kernel;
        nnc_plan_stage stage = {.first_job = (uint32_t)b->jobs.count};
        if (exchange) {
            stage.exchange_offset = tensor_offset(b, entry, exchange->accesses.items[0]->tensor);
            stage.exchange_floats = exchange_floats(exchange);
        }
        if (exchange || !is_open) PUSH(b->arena, b->stages, stage);
        is_open = exchange;
        if (child->kind == TREE_STEPS) {
            int head = b->stages.count - 1;
            add_stages(b, entry, child);
            b->stages.items[head].loop =
                (nnc_plan_loop){(uint32_t)child->extent, (uint32_t)(b->stages.count - head - 1)};
        } else {
            EACH (job, child->children) add_job(b, entry, *job);
        }
    }
}

static nnc_plan_entry add_entry(Builder *b, const Schedule *schedule) {
    nnc_plan_entry entry = describe_entry(schedule->graph, &b->build->program);
    entry.first_stage = (uint32_t)b->stages.count;
    b->graph = schedule->graph;
    add_stages(b, &entry, schedule->root);
    entry.stage_count = (uint32_t)b->stages.count - entry.first_stage;
    return entry;
}

static void finish_plan(const Builder *b) {
    nnc_plan *plan = &b->build->plan;
    plan->kind = b->build->target.kind;
    plan->cores = (uint32_t)b->build->target.cores;
    plan->entries = b->entries.items;
    plan->entry_count = (uint32_t)b->entries.count;
    plan->constants = b->constants.items;
    plan->constant_count = (uint32_t)b->constants.count;
    plan->stages = b->stages.items;
    plan->stage_count = (uint32_t)b->stages.count;
    plan->jobs = b->jobs.items;
    plan->job_count = (uint32_t)b->jobs.count;
    plan->calls = b->calls.items;
    plan->call_count = (uint32_t)b->calls.count;
    plan->args = b->args.items;
    plan->arg_count = (uint32_t)b->args.count;
    plan->kernel_count = (uint32_t)b->build->functions.count;
    const nnc_plan **plans = NEW(b->arena, const nnc_plan *, 1);
    plans[0] = plan;
    b->build->program.plans = plans;
    b->build->program.plan_count = 1;
}

static void drop_assignments(Graph *graph, const bool *variables) {
    int kept = 0;
    EACH (assignment, graph->assignments)
        if (!variables[assignment->variable]) graph->assignments.items[kept++] = *assignment;
    graph->assignments.count = kept;
}

Build *build_for_target(Program *program, const char *name, const Target *target, Error *error) {
    return build_with_fixed(program, name, target, NULL, error);
}

Build *build_with_fixed(Program *program, const char *name, const Target *target, const bool *fixed, Error *error) {
    EACH (graph, program->graphs)
        if (fixed) drop_assignments(*graph, fixed);
    EACH (graph, program->graphs)
        if (!graph_verify(*graph, error)) return NULL;
    Builder b = {.arena = program->arena, .build = NEW(program->arena, Build, 1), .fixed = fixed};
    b.patterns.arena = b.arena;
    b.build->target = *target;
    if (!schedule_graphs(&b, program, error)) return NULL;
    describe_program(program, name, &b.build->program);
    lay_out_arena(&b, program);
    EACH (schedule, b.build->schedules) {
        nnc_plan_entry entry = add_entry(&b, *schedule);
        PUSH(b.arena, b.entries, entry);
    }
    b.build->plan.packing_stages = add_entry(&b, b.schedules.packing).stage_count;
    finish_plan(&b);
    return b.build;
}
