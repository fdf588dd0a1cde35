/* The steps from a graph to a schedule, and the parts of them that differ between kinds of device. */
#ifndef NNC_CODEGEN_SCHEDULER_H
#define NNC_CODEGEN_SCHEDULER_H

#include "codegen/schedule/tile/tile.h"

typedef struct {
    bool pads_operands;
    /* Chooses every layout and vector axis, and adds the copies and split reductions that they call for. */
    void (*arrange)(Schedule *schedule, const Target *target);
    CostModel (*costs)(const Target *target);
    CutWithinTile *cut_within; /* or NULL */
    /* NULL, or the choices that need to know where the tensors lie. */
    void (*finish)(Schedule *schedule, const Target *target);
} Scheduler;

extern const Scheduler cpu_scheduler, gpu_scheduler;

/* `layouts` has one for each variable. The result is verified. */
Schedule *schedule_graph(const Graph *graph, Layout *layouts, const Target *target, Error *error);

#endif
