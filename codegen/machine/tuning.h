/* What `nnc tune` has found for one GPU. The forms that a kernel can take there with the same bits are its candidates,
   numbered from the one that the cost model likes best. */
#ifndef NNC_CODEGEN_TUNING_H
#define NNC_CODEGEN_TUNING_H

#include "ir/support/arena.h"

#include <stdint.h>

enum { MOST_CANDIDATES = 8 };

typedef struct {
    uint32_t key;
    int32_t candidate;
} TunedChoice;

typedef struct {
    LIST(TunedChoice) choices;
    int otherwise; /* the candidate of a kernel that is not listed */
} Tuning;

static inline int tuned_candidate(const Tuning *tuning, uint32_t key) {
    EACH (choice, tuning->choices)
        if (choice->key == key) return choice->candidate;
    return tuning->otherwise;
}

#endif
