/* The parts of a plan that do not depend on a schedule. They live in the program's arena. */
#ifndef NNC_CODEGEN_TENSORS_H
#define NNC_CODEGEN_TENSORS_H

#include "ir/graph/graph.h"
#include "runtime/nnc_plan.h"

/* Fills all of `described` but its plans. The tensors are the program's variables, under the same numbers, and then
   one for each distinct output name at its largest size. It reads the traced graphs, but call it after
   optimising, which may add variables. */
void describe_program(const Program *program, const char *name, nnc_program *described);

/* Fills all of an entry but its stages, from a guarded graph. Its outputs are in the graph's order. */
nnc_plan_entry describe_entry(const Graph *graph, const nnc_program *described);

int64_t tensor_bytes(const nnc_plan_tensor *tensor);

/* Returns the offset of new room at the end of an arena of `*arena_bytes`, which stays aligned. */
uint64_t reserve_bytes(uint64_t *arena_bytes, uint64_t bytes);
/* Reserves a row-major place for a tensor. */
nnc_plan_place dense_place(const nnc_plan_tensor *tensor, uint64_t *arena_bytes);

#endif
