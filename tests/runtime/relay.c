#include "relay.h"

#include "runtime/os/support.h"

enum { CELL_COUNT = (RELAY_STAGES + 1) * RELAY_CELLS };

/* args: the cells of the stage before, and the job's first cell. */
/* NOLINTNEXTLINE(readability-non-const-parameter): it has the type of every kernel. */
static void gather(char *arena, char *scratch, const uint64_t *args, uint32_t tile) {
    uint32_t mixed = tile;
    for (int c = 0; c < RELAY_CELLS; c++) mixed = mixed * 31 + ((const uint32_t *)(arena + args[0]))[c];
    *(uint32_t *)scratch = mixed;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void deposit(char *arena, char *scratch, const uint64_t *args, uint32_t tile) {
    uint32_t *cell = (uint32_t *)(arena + args[1]) + tile;
    *cell = *cell * 17 + *(const uint32_t *)scratch + 1;
}

static uint32_t draw(unsigned *seed, uint32_t count) {
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 16) % count;
}

static void add_stage(Relay *relay, uint32_t s, unsigned *seed) {
    nnc_plan *plan = &relay->plan;
    uint32_t most = draw(seed, 3) ? RELAY_CELLS / RELAY_JOBS : 1, cell = (s + 1) * RELAY_CELLS;
    relay->stages[s] = (nnc_plan_stage){plan->job_count, draw(seed, RELAY_JOBS + 1)};
    for (uint32_t j = 0; j < relay->stages[s].job_count; j++) {
        relay->jobs[plan->job_count] = (nnc_plan_job){plan->call_count, 2, 1 + draw(seed, most)};
        for (uint32_t k = 0; k < 2; k++) relay->calls[plan->call_count++] = (nnc_plan_call){k, plan->arg_count};
        relay->args[plan->arg_count++] = sizeof(uint32_t) * s * RELAY_CELLS;
        relay->args[plan->arg_count++] = sizeof(uint32_t) * cell;
        cell += relay->jobs[plan->job_count++].tiles;
    }
}

void relay_make(Relay *relay, unsigned seed) {
    static nnc_kernel *const KERNELS[] = {gather, deposit};
    static const nnc_plan_tensor CELLS = {"cells", NULL, NNC_STATE, NNC_I32, 1, {CELL_COUNT}};
    static const nnc_plan_place PLACE = {0, CELL_COUNT * sizeof(uint32_t), {1}};
    *relay = (Relay){.program = {NNC_PLAN_VERSION, "relay", 1, 1, &CELLS, relay->plans},
                     .plan = {.arena_bytes = PLACE.bytes,
                              .scratch_bytes = NNC_ALIGNMENT,
                              .places = &PLACE,
                              .entry_count = 3,
                              .entries = relay->entries,
                              .stage_count = RELAY_STAGES,
                              .kernel_count = 2,
                              .stages = relay->stages,
                              .jobs = relay->jobs,
                              .calls = relay->calls,
                              .args = relay->args,
                              .kernels = KERNELS},
                     .plans = {&relay->plan},
                     .entries = {{.name = "init"},
                                 {.name = "first", .stage_count = RELAY_STAGES / 2},
                                 {.name = "second", .first_stage = RELAY_STAGES / 2, .stage_count = RELAY_STAGES / 2}}};
    for (uint32_t s = 0; s < RELAY_STAGES; s++) add_stage(relay, s, &seed);
}

uint64_t relay_run(const Relay *relay, int threads, int steps) {
    uint32_t cells[CELL_COUNT];
    nnc_model *model;
    nnc_status status = nnc_open(&relay->program, &(nnc_options){.threads = threads}, &model);
    for (int step = 0; step < steps && status == NNC_OK; step++)
        status = nnc_run(model, step % 3 ? "first" : "second", 0);
    if (status == NNC_OK) status = nnc_read(model, "cells", cells, sizeof cells);
    nnc_close(model);
    return status == NNC_OK ? nnc_hash(NNC_HASH_START, cells, sizeof cells) : 0;
}
