/* What differs between kinds of device: layouts, costs, and the loops of a kernel. */
#ifndef NNC_CODEGEN_SCHEDULER_H
#define NNC_CODEGEN_SCHEDULER_H

#include "codegen/loop/loop.h"
#include "codegen/schedule/tree/schedule.h"

typedef struct {
    bool pads_operands;
    /* Chooses every layout and vector axis, and adds the copies and split reductions that they call for. */
    void (*arrange)(Schedule *schedule, const Target *target);
    CostModel (*costs)(const Target *target);
    /* Writes the loops of one tile. Kernels that differ only in their tensors' offsets must come out the same. */
    void (*lower)(LoopFunction *f, const Kernel *kernel, const Target *target);
} Scheduler;

extern const Scheduler cpu_scheduler, gpu_scheduler;

#endif
