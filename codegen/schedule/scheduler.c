#include "codegen/schedule/scheduler.h"

#include "codegen/schedule/fuse/fuse.h"
#include "codegen/schedule/memory/memory.h"

Schedule *schedule_graph(const Graph *graph, Layout *layouts, const Target *target, Error *error) {
    const Scheduler *scheduler = target->kind == NNC_PLAN_OPENCL_GPU ? &gpu_scheduler : &cpu_scheduler;
    Schedule *schedule = schedule_fuse(scheduler->pads_operands ? graph_pad_operands(graph) : graph, layouts);
    share_exchanged_layouts(schedule);
    scheduler->arrange(schedule, target);
    schedule_order_assignments(schedule);
    CostModel costs = scheduler->costs(target);
    schedule_tile(schedule, &costs, scheduler->cut_within);
    schedule_plan_memory(schedule, target_has_scratch(target));
    if (scheduler->finish) scheduler->finish(schedule, target);
    return schedule_verify(schedule, error) ? schedule : NULL;
}
