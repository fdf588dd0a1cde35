/* A program's tensors by name and alias. Outputs have names of their own. */
#ifndef NNC_NAMES_H
#define NNC_NAMES_H

#include "../nnc_plan.h"

#include <stdbool.h>

enum { NNC_NO_TENSOR = -1 };

typedef struct {
    const char *name;
    int variable, output; /* the tensors that have it, or NNC_NO_TENSOR */
} nnc_named;

typedef struct {
    nnc_named *slots;
    size_t mask;
} nnc_names;

bool nnc_names_make(nnc_names *names, const nnc_program *program);
void nnc_names_free(nnc_names *names);
/* Never NULL: an unknown name has neither tensor. */
const nnc_named *nnc_names_find(const nnc_names *names, const char *name);

/* A tensor's name for k = 0, then its aliases, then NULL. */
static inline const char *nnc_tensor_name(const nnc_plan_tensor *tensor, int k) {
    if (k == 0) return tensor->name;
    return tensor->aliases ? tensor->aliases[k - 1] : NULL;
}

#endif
