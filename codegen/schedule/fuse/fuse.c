#include "codegen/schedule/fuse/fusion.h"

Schedule *schedule_fuse(const Graph *graph, Layout *layouts) {
    Schedule *schedule = NEW(graph->program->arena, Schedule, 1);
    *schedule = (Schedule){.arena = graph->program->arena, .graph = graph};
    Placements placements = place_nodes(schedule, layouts);
    make_kernels(schedule, &placements);
    join_kernels(schedule);
    schedule_sort(schedule);
    return schedule;
}
