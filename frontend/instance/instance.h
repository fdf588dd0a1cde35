/* The compile pipeline: from a script's program to a model that the runtime has opened. */
#ifndef NNC_FRONTEND_INSTANCE_H
#define NNC_FRONTEND_INSTANCE_H

#include "codegen/jit/native.h"
#include "frontend/instance/device.h"
#include "frontend/script/script.h"
#include "frontend/team/team.h"
#include "runtime/host.h"

typedef LIST(TraceRequest) TraceRequests;

/* Adds an entry at a batch size, unless the list has it. */
void request_entry(Arena *arena, TraceRequests *requests, const Entry *entry, int rows);

typedef struct {
    Device device;
    int threads;
    uint64_t seed;
    bool use_cache;
    Team *team; /* that shares each batch, or NULL */
} InstanceOptions;

typedef struct {
    Arena arena;
    const Definition *definition;
    InstanceOptions options;
    Program program; /* its graphs are as they were traced */
    Build *build;
    NativeCode *code;
    nnc_model *model;
} Instance;

/* Traces and schedules the requested entries, and `init`. It makes no machine code and opens no model. `target` is NULL
   for the reference interpreter. */
Instance *instance_plan(const Definition *definition, TraceRequests requests, const Target *target, int processes,
                        Error *error);
/* All of the pipeline. The model has run `init`. */
Instance *instance_open(const Definition *definition, TraceRequests requests, InstanceOptions options, Error *error);
void instance_close(Instance *instance); /* accepts NULL */

/* The traced graph of an entry at exactly this batch size, or NULL. */
const Graph *instance_graph(const Instance *instance, const char *entry, int rows);

/* Whether a call of the runtime succeeded. If not, its reason becomes the error. */
bool instance_ok(const Instance *instance, nnc_status status, Error *error);

/* The entry or measure of this name, or an error that lists the entries. */
const Entry *find_entry(const Definition *definition, const char *name, Error *error);
/* Whether an entry can be traced at this batch size: batch norm cannot train on one row. */
bool entry_takes_rows(const Definition *definition, const Entry *entry, int rows, Error *error);

/* The file's name without its folder and its last extension. */
const char *path_stem(Arena *arena, const char *path);

#endif
