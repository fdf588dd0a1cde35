/* A KERNEL_FIRST finds where each key first occurs, through an open hash table of positions that is at most half full.
 */
#ifndef NNC_CODEGEN_FIRST_H
#define NNC_CODEGEN_FIRST_H

#include "codegen/lower/evaluate.h"

enum { FIRST_KEYS, FIRST_RESULTS, FIRST_TABLE }; /* its accesses */
enum { EMPTY_SLOT = INT32_MAX };

int first_slots(const Kernel *kernel);
/* Of the keys or of the results. */
LoopAddress first_element(Evaluator *e, int access, Value position);
/* Slots are i32. The search for a key starts at its home, and goes on from there. */
Value first_home_slot(const Evaluator *e, Value key);
Value first_next_slot(const Evaluator *e, Value slot);
LoopAddress first_slot_address(const Evaluator *e, Value slot);

/* All of it, as scalar code for one thread. */
void lower_first(Evaluator *e);

#endif
