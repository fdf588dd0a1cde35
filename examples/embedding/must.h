/* The examples' way with a call that fails. */
#ifndef MUST_H
#define MUST_H

#include "nnc.h"

#include <stdio.h>
#include <stdlib.h>

/* `model` is passed by address, since nnc_open sets it while the arguments are evaluated. */
static inline void must(nnc_status status, nnc_model *const *model) {
    if (status == NNC_OK) return;
    fprintf(stderr, "%s\n", nnc_error(*model));
    exit(EXIT_FAILURE);
}

#endif
