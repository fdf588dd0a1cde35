#include "names.h"

#include "../os/support.h"

#include <stdlib.h>
#include <string.h>

static nnc_named *slot_for(const nnc_names *names, const char *name) {
    size_t at = nnc_hash(NNC_HASH_START, name, strlen(name)) >> 24;
    for (;; at++) {
        nnc_named *slot = &names->slots[at & names->mask];
        if (!slot->name || strcmp(slot->name, name) == 0) return slot;
    }
}

bool nnc_names_make(nnc_names *names, const nnc_program *program) {
    size_t count = 0, capacity = 1;
    for (uint32_t t = 0; t < program->tensor_count; t++)
        for (int k = 0; nnc_tensor_name(&program->tensors[t], k); k++) count++;
    while (capacity <= 2 * count) capacity *= 2;
    *names = (nnc_names){malloc(capacity * sizeof *names->slots), capacity - 1};
    if (!names->slots) return false;
    for (size_t s = 0; s < capacity; s++) names->slots[s] = (nnc_named){NULL, NNC_NO_TENSOR, NNC_NO_TENSOR};
    for (uint32_t t = 0; t < program->tensor_count; t++) {
        const nnc_plan_tensor *tensor = &program->tensors[t];
        for (int k = 0; nnc_tensor_name(tensor, k); k++) {
            nnc_named *slot = slot_for(names, nnc_tensor_name(tensor, k));
            slot->name = nnc_tensor_name(tensor, k);
            *(tensor->role == NNC_OUTPUT ? &slot->output : &slot->variable) = (int)t;
        }
    }
    return true;
}

void nnc_names_free(nnc_names *names) { free(names->slots); }

const nnc_named *nnc_names_find(const nnc_names *names, const char *name) { return slot_for(names, name); }
