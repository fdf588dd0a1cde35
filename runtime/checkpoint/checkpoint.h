/* What saving and loading agree on. docs/checkpoints.md describes the format. */
#ifndef NNC_CHECKPOINT_H
#define NNC_CHECKPOINT_H

#include "../core/finite.h"
#include "../core/model.h"
#include "safetensors.h"

#include <string.h>

#define NNC_CHECKPOINT_VERSION "1"
#define NNC_VERSION_KEY "nnc.checkpoint"
#define NNC_PROGRESS_KEY "nnc.progress"
/* States whose names start with this hold what rounding took from others, and are never saved. */
#define NNC_TRANSIENT "run.transient."

/* Weights keep their names, and the names of all other tensors start with this. */
#define NNC_PRIVATE "nnc/"
/* The last tensor: the hash of every byte of the file before it. */
#define NNC_CHECKSUM NNC_PRIVATE "checksum"

static inline bool nnc_is_weight(nnc_role role) { return role == NNC_PARAMETER || role == NNC_BUFFER; }

static inline const char *nnc_role_prefix(nnc_role role) {
    switch (role) {
    case NNC_STATE: return NNC_PRIVATE "state/";
    case NNC_OPTIMIZER: return NNC_PRIVATE "optimizer/";
    case NNC_SETTING: return NNC_PRIVATE "setting/";
    case NNC_COUNTER: return NNC_PRIVATE "counter/";
    default: return "";
    }
}

static inline bool nnc_is_saved(const nnc_model *model, int index, bool in_checkpoint) {
    nnc_role role = model->program->tensors[index].role;
    if (role == NNC_INPUT || role == NNC_OUTPUT || index == model->rows_counter) return false;
    if (strncmp(model->program->tensors[index].name, NNC_TRANSIENT, strlen(NNC_TRANSIENT)) == 0) return false;
    return in_checkpoint || nnc_is_weight(role);
}

static inline nnc_status nnc_no_checkpoints(nnc_model *model) {
    if (!nnc_is_open(model)) return NNC_INVALID;
    return nnc_fail(model->error, NNC_INVALID, "this runtime was built without NNC_WITH_CHECKPOINTS");
}

#endif
