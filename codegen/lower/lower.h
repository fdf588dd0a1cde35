/* From a scheduled kernel to the loop IR of one tile. It takes an argument for each access. */
#ifndef NNC_CODEGEN_LOWER_H
#define NNC_CODEGEN_LOWER_H

#include "codegen/loop/loop.h"
#include "codegen/schedule/tree/kernel.h"

void cpu_lower(LoopFunction *f, const Kernel *kernel, const Target *target);
void gpu_lower(LoopFunction *f, const Kernel *kernel, const Target *target);

#endif
