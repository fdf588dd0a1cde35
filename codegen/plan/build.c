/* Schedules each graph, lowers the distinct kernels, and writes down the plan. */
#include "codegen/plan/build.h"

#include "codegen/lower/evaluate.h"
#include "codegen/plan/tensors.h"
#include "codegen/schedule/scheduler.h"
#include "ir/passes.h"

#include <string.h>

typedef struct {
    Arena *arena;
    Build *build;
    const Scheduler *scheduler;
    Layout *layouts; /* of each variable */
    nnc_plan_place *places;
    uint64_t temporaries; /* where they start in the arena */
    Table kernel_numbers;
    LIST(char) key;
    LIST(nnc_plan_entry) entries;
    LIST(nnc_plan_constant) constants;
    LIST(nnc_plan_stage) stages;
    LIST(nnc_plan_job) jobs;
    LIST(nnc_plan_call) calls;
    LIST(uint64_t) args;
} Builder;

static Schedule *schedule_graph(const Builder *b, const Graph *graph) {
    const Target *target = &b->build->target;
    Schedule *schedule = schedule_fuse(b->scheduler->pads_operands ? graph_pad_operands(graph) : graph, b->layouts);
    b->scheduler->arrange(schedule, target);
    schedule_order_assignments(schedule);
    CostModel costs = b->scheduler->costs(target);
    schedule_form_stages(schedule, &costs);
    schedule_plan_memory(schedule, target->kind < NNC_PLAN_OPENCL_CPU); /* a work-group has no scratch */
    return schedule;
}

/* `init` comes last, since it should have no say in the layouts. */
static void schedule_graphs(Builder *b, const Program *program) {
    int count = program->graphs.count;
    Graph **graphs = NEW(b->arena, Graph *, count);
    for (int g = 0; g < count; g++) {
        const Graph *traced = program->graphs.items[g];
        graphs[g] = program->processes > 1 && traced->rows ? graph_distribute(traced) : graph_optimize(traced);
        PUSH(b->arena, b->build->schedules, NULL);
    }
    b->layouts = NEW(b->arena, Layout, program->variables.count);
    for (int late = 0; late < 2; late++)
        for (int g = 0; g < count; g++)
            if ((strcmp(graphs[g]->entry, "init") == 0) == late)
                b->build->schedules.items[g] = schedule_graph(b, graphs[g]);
}

static nnc_plan_place place_variable(Builder *b, const Program *program, int number) {
    const Variable *variable = &program->variables.items[number];
    const Layout *layout = variable_layout(program, b->layouts, number);
    if (!layout->chosen) return dense_place(&b->build->program.tensors[number], &b->build->plan.arena_bytes);
    nnc_plan_place place = {
        .offset = reserve_bytes(&b->build->plan.arena_bytes, tensor_reserved_bytes(variable->dtype, layout)),
        .bytes = (uint64_t)(layout->elements * dtype_size(variable->dtype)),
        .block_axis = layout->inner,
        .block = layout->block,
        .block_stride = layout->block_stride};
    memcpy(place.strides, layout->strides, sizeof place.strides);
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
    uint64_t temporary_bytes = 0;
    EACH (schedule, b->build->schedules) {
        place_literals(b, *schedule);
        if ((*schedule)->temporary_bytes > temporary_bytes) temporary_bytes = (*schedule)->temporary_bytes;
        if ((*schedule)->scratch_bytes > plan->scratch_bytes) plan->scratch_bytes = (*schedule)->scratch_bytes;
    }
    b->temporaries = reserve_bytes(&b->build->plan.arena_bytes, temporary_bytes);
}

static uint64_t tensor_offset(const Builder *b, const nnc_plan_entry *entry, const Tensor *tensor) {
    switch (tensor->storage) {
    case STORAGE_TEMPORARY:
    case STORAGE_EXCHANGED: return b->temporaries + tensor->offset;
    case STORAGE_VARIABLE: return b->places[tensor->number].offset;
    case STORAGE_OUTPUT: return b->places[entry->outputs[tensor->number].tensor].offset;
    case STORAGE_VERDICT: return b->build->plan.accepted;
    default: return tensor->offset;
    }
}

static void add_to_key(Builder *b, const void *data, size_t bytes) {
    while ((size_t)(b->key.capacity - b->key.count) < bytes)
        b->key.items = list_reserve(b->arena, b->key.items, b->key.capacity, &b->key.capacity, 1);
    memcpy(b->key.items + b->key.count, data, bytes);
    b->key.count += (int)bytes;
}

/* All that lowering depends on, which leaves out where the tensors lie. */
static void make_key(Builder *b, const Kernel *k) {
    b->key.count = 0;
    int head[] = {(int)k->kind, k->rank,      (int)k->reducer, k->summand, k->vector_axis,
                  k->row_axis,  k->tile_axis, k->tile,         k->tiles,   k->terms.count};
    add_to_key(b, head, sizeof head);
    add_to_key(b, &k->loops, sizeof k->loops);
    add_to_key(b, k->terms.items, (size_t)k->terms.count * sizeof(Term));
    EACH (member, k->accesses) {
        const Access *access = *member;
        Addressing addressing = access_addressing(access);
        bool may_stream = access_stores(access) && access->tensor->shared && addressing.start * 4 % NNC_ALIGNMENT == 0;
        addressing.start -= argument_start(&addressing);
        int use[] = {access->index,
                     access->mask,
                     access->value,
                     (int)access->tensor->dtype,
                     access->tensor->storage == STORAGE_SCRATCH,
                     may_stream};
        add_to_key(b, use, sizeof use);
        add_to_key(b, &addressing, sizeof addressing);
    }
}

static int kernel_number(Builder *b, const Kernel *kernel) {
    make_key(b, kernel);
    int *number = table_at(b->arena, &b->kernel_numbers, b->key.items, (size_t)b->key.count);
    if (*number < 0) {
        LoopFunction *f = loop_function(b->arena, &b->build->target, kernel_title(b->arena, kernel));
        b->scheduler->lower(f, kernel, &b->build->target);
        *number = PUSH(b->arena, b->build->functions, f);
    }
    char text[ORIGIN_TEXT];
    EACH (origin, kernel->origins) loop_note(b->build->functions.items[*number], origin_text(origin, text));
    return *number;
}

static void add_call(Builder *b, const nnc_plan_entry *entry, const Kernel *kernel) {
    nnc_plan_call call = {(uint32_t)kernel_number(b, kernel), (uint32_t)b->args.count};
    PUSH(b->arena, b->calls, call);
    EACH (access, kernel->accesses) {
        Addressing addressing = access_addressing(*access);
        uint64_t start = (uint64_t)(argument_start(&addressing) * dtype_size((*access)->tensor->dtype));
        PUSH(b->arena, b->args, tensor_offset(b, entry, (*access)->tensor) + start);
    }
}

static void add_entry(Builder *b, const Schedule *schedule) {
    nnc_plan_entry entry = describe_entry(schedule->graph, &b->build->program);
    entry.first_stage = (uint32_t)b->stages.count;
    entry.stage_count = (uint32_t)schedule->stages.count;
    PUSH(b->arena, b->entries, entry);
    EACH (stage, schedule->stages) {
        nnc_plan_stage planned = {.first_job = (uint32_t)b->jobs.count, .job_count = (uint32_t)stage->jobs.count};
        if (stage->exchange) {
            planned.exchange_offset = tensor_offset(b, &entry, stage->exchange->accesses.items[0]->tensor);
            planned.exchange_floats = exchange_floats(stage->exchange);
        }
        PUSH(b->arena, b->stages, planned);
        EACH (job, stage->jobs) {
            PUSH(b->arena, b->jobs,
                 (nnc_plan_job){(uint32_t)b->calls.count, (uint32_t)job->kernels.count, (uint32_t)job->tiles});
            EACH (kernel, job->kernels) add_call(b, &entry, *kernel);
        }
    }
}

static void finish_plan(const Builder *b) {
    nnc_plan *plan = &b->build->plan;
    plan->kind = b->build->target.kind;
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

Build *build_for_target(Program *program, const char *name, const Target *target, Error *error) {
    EACH (graph, program->graphs)
        if (!graph_verify(*graph, error)) return NULL;
    Builder b = {.arena = program->arena, .build = NEW(program->arena, Build, 1)};
    b.scheduler = target->kind == NNC_PLAN_OPENCL_GPU ? &gpu_scheduler : &cpu_scheduler;
    b.build->target = *target;
    schedule_graphs(&b, program);
    describe_program(program, name, &b.build->program);
    lay_out_arena(&b, program);
    EACH (schedule, b.build->schedules) add_entry(&b, *schedule);
    finish_plan(&b);
    return b.build;
}
