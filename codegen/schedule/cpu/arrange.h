/* The parts of `cpu_arrange`. */
#ifndef NNC_CODEGEN_CPU_ARRANGE_H
#define NNC_CODEGEN_CPU_ARRANGE_H

#include "codegen/schedule/cpu/cpu.h"
#include "codegen/schedule/tile/transform.h"

typedef struct {
    Schedule *schedule;
    const Target *target;
    int fused_tensors; /* that fusion made; each has the following */
    KernelList *packs;
    int *loads;         /* how many there are of it */
    unsigned *favoured; /* the set of its coordinates that vectors had best run along */
} Arranger;

static inline bool is_variable(const Access *access) { return access->tensor->storage == STORAGE_VARIABLE; }

/* Lays out the tensor so that the access is contiguous along `axis`, if it can be. */
void lay_out_for(Access *access, int axis, bool blocked, const Target *target);
void lay_out_variables(const Schedule *schedule, const Target *target);
/* Gives each tensor that the kernel writes first a layout that suits its vectors. */
void lay_out_results(const Kernel *kernel, const Target *target);

void find_favoured_coordinates(Arranger *r);
AxisSet favoured_axes(const Arranger *r, const Kernel *kernel);

/* A copy that the load could read contiguously along `axis`, or NULL. */
const Kernel *find_pack(const Arranger *r, const Access *load, int axis);
/* Makes the load read such a copy. Returns its kernel if that is new. */
Kernel *pack_operand(Arranger *r, Access *load, int axis);
/* Lays out a product's shared factor in panels, if nothing else reads it and its stores would not mind. Not in a
   sum over the rows, whose tiles would each touch every panel. */
void store_in_panels(const Arranger *r, Access *load);
/* A strided factor that a deep product goes over many times pays for a copy, though it would do as it lies. Returns the
   axis to lay that along, or NO_AXIS. */
int axis_to_repack(const Access *load, bool is_shared, const Target *target);

/* Chooses the kernel's vector and row axes, and packs the operands that lie the wrong way for them. */
void form_kernel(Arranger *r, Kernel *kernel);

/* Whether a reduction should be split, and into what. */
bool choose_chunk(const Kernel *kernel, const Target *target, Shape *chunk);

#endif
