/* The inside of a model. */
#ifndef NNC_MODEL_H
#define NNC_MODEL_H

#include "device.h"
#include "layout.h"
#include "names.h"

typedef enum { NNC_NEVER_PRODUCED, NNC_PRODUCED, NNC_WAS_REJECTED } nnc_output_state;

/* What the last run to produce an output left there. */
typedef struct {
    nnc_output_state state;
    nnc_plan_output form;
} nnc_result;

typedef union {
    float f32;
    int32_t i32;
    uint8_t u8;
} nnc_word;

typedef struct {
    const nnc_plan_entry *entry;
    int rows;
    int32_t accepted;
    nnc_word *outputs; /* for each of the entry's outputs, its value if it has one element */
} nnc_started_run;

/* A ring. Runs are started, then settled when the host has learnt how they went, then collected. */
typedef struct {
    nnc_started_run runs[NNC_MAX_STARTED];
    uint64_t started, settled, collected;
    nnc_word *words;
    nnc_scalar *scalars;
} nnc_run_queue;

struct nnc_model {
    const nnc_program *program;
    nnc_device *device; /* NULL if it failed to open */
    nnc_names names;
    nnc_result *results; /* by tensor */
    int *exposed;        /* the tensors that nnc_buffer has handed out */
    int exposed_count;
    bool is_packed;   /* no weight has been written since the plan's packing stages ran */
    int rows_counter; /* "run.rows", or NNC_NO_TENSOR */
    nnc_group group;
    nnc_run_queue queue;
    int threads;
    char *cache;
    char error[NNC_ERROR_BYTES];
};

/* A model that is not open keeps the error that says why. */
static inline bool nnc_is_open(const nnc_model *model) { return model && model->device; }

static inline nnc_status nnc_device_status(nnc_model *model) {
    const nnc_device *device = model->device;
    return device->status == NNC_OK ? NNC_OK : nnc_fail(model->error, device->status, "%s", device->failure);
}

/* For whatever the host changes in the arena. */
static inline void nnc_note_change(nnc_model *model, const nnc_plan_tensor *tensor) {
    if (tensor->role == NNC_PARAMETER || tensor->role == NNC_BUFFER) model->is_packed = false;
}

/* Waits for all that the device has queued. */
static inline nnc_status nnc_finish(nnc_model *model) {
    model->device->calls->wait(model->device, NNC_END_OF_QUEUE);
    return nnc_device_status(model);
}

static inline nnc_status nnc_null_argument(nnc_model *model, const char *what) {
    return nnc_fail(model->error, NNC_INVALID, "%s is a null pointer", what);
}

/* Takes the options' group, which may be NULL, if it suits the program. */
nnc_status nnc_join_group(nnc_model *model, const nnc_group *group);
/* The device's `run`, with the entry's exchanges between its stages. */
void nnc_run_in_group(nnc_model *model, const nnc_plan_entry *entry, double *seconds);

bool nnc_queue_make(nnc_run_queue *queue, const nnc_program *program);
void nnc_queue_free(nnc_run_queue *queue);
/* Brings `results` up to date with every started run. */
nnc_status nnc_settle(nnc_model *model);

/* Finds any tensor but an output. */
nnc_status nnc_find_variable(nnc_model *model, const char *name, int *index);
/* A tensor's row-major values: in the device's `arena` if they lie so there, and otherwise in `*spare`, which starts as
   NULL, may serve many calls, and is for the caller to free. */
nnc_status nnc_view_tensor(nnc_model *model, int index, const void **values, void **spare);

#endif
