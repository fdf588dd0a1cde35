/* A plan as one run of bytes, for the same build of the compiler to read back. */
#ifndef NNC_CODEGEN_STORED_H
#define NNC_CODEGEN_STORED_H

#include "ir/graph/graph.h"
#include "runtime/nnc_plan.h"

/* All that it takes to open a model, and to name its variables. */
typedef struct {
    nnc_program program; /* comes back without `plans`, and its tensors without `initial` */
    nnc_plan plan;       /* comes back without `kernels` */
    Variable *variables;
    int variable_count;
    char *code; /* on the CPU */
    size_t code_bytes;
} StoredPlan;

char *stored_encode(Arena *arena, const StoredPlan *stored, size_t *bytes);
/* Decodes in place. `data` is aligned as an arena's memory is. It gives NULL unless every array and text lies within
   `data`, but does not judge the numbers in them: a checksum has to vouch for those. */
StoredPlan *stored_decode(char *data, size_t bytes);

#endif
