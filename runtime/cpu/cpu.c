/* The CPU as a device. Its work is done by the time that it is queued. */
#include "../core/device.h"
#include "../os/pages.h"
#include "../os/processor.h"
#include "pace.h"
#include "pool.h"

#include <stdlib.h>
#include <string.h>

enum { SCRATCH_GAP = 4096, SURELY_FITS = 16 << 20 };

typedef struct {
    nnc_device device;
    nnc_pages arena, scratch;
    nnc_pool *pool;  /* NULL for one thread */
    nnc_pace *paces; /* with a pool, for each stage: that of the entry that starts there */
    uint32_t threads;
    nnc_runner runners[];
} Cpu;

static void run_alone(const Cpu *cpu, const nnc_plan_entry *entry) {
    for (uint32_t s = 0; s < entry->stage_count; s++)
        nnc_run_stage(cpu->runners, &cpu->device.plan->stages[entry->first_stage + s]);
}

static void time_tiles(Cpu *cpu, const nnc_plan_entry *entry) {
    const nnc_plan *plan = cpu->device.plan;
    double start = nnc_seconds();
    for (uint32_t s = entry->first_stage; s < entry->first_stage + entry->stage_count; s++) {
        const nnc_plan_job *jobs = plan->jobs + plan->stages[s].first_job;
        for (const nnc_plan_job *job = jobs; job < jobs + plan->stages[s].job_count; job++)
            for (uint32_t tile = 0; tile < job->tiles; tile++) {
                nnc_run_tile(cpu->runners, job, tile);
                double end = nnc_seconds();
                *cpu->device.tile_seconds++ = end - start;
                start = end;
            }
    }
}

static void run_the_faster_way(Cpu *cpu, const nnc_plan_entry *entry) {
    nnc_pace *pace = &cpu->paces[entry->first_stage];
    double start = pace->rest ? 0 : nnc_seconds();
    cpu->device.read_by_workers = !pace->alone;
    if (pace->alone) run_alone(cpu, entry);
    else nnc_pool_run(cpu->pool, entry);
    if (pace->rest) pace->rest--;
    else nnc_pace_record(pace, nnc_seconds() - start);
}

static void run_stages(Cpu *cpu, const nnc_plan_entry *entry) {
    uint64_t mode = nnc_enter_kernel_mode();
    if (cpu->device.tile_seconds) time_tiles(cpu, entry);
    else if (cpu->pool && entry->stage_count) run_the_faster_way(cpu, entry);
    else run_alone(cpu, entry);
    nnc_restore_mode(mode);
}

static void run_timed(Cpu *cpu, const nnc_plan_entry *entry, double *seconds) {
    size_t calls = cpu->device.plan->call_count, stride = calls + NNC_ALIGNMENT;
    double *each = calloc(cpu->threads * stride, sizeof *each);
    if (!each) {
        cpu->device.status = nnc_out_of_memory(cpu->device.failure);
        return;
    }
    for (uint32_t t = 0; t < cpu->threads; t++) cpu->runners[t].seconds = each + t * stride;
    run_stages(cpu, entry);
    for (uint32_t t = 0; t < cpu->threads; t++) {
        for (size_t c = 0; c < calls; c++) seconds[c] += each[t * stride + c];
        cpu->runners[t].seconds = NULL;
    }
    free(each);
}

static void cpu_run(nnc_device *device, const nnc_plan_entry *entry, double *seconds) {
    if (seconds) run_timed((Cpu *)device, entry, seconds);
    else run_stages((Cpu *)device, entry);
}

static void cpu_send(nnc_device *device, uint64_t offset, uint64_t bytes) { (void)device, (void)offset, (void)bytes; }

static void cpu_receive(nnc_device *device, uint64_t offset, uint64_t bytes, void *to) {
    if (to != device->arena + offset) memcpy(to, device->arena + offset, bytes);
}

static void cpu_already_there(nnc_device *device, int mark) { (void)device, (void)mark; }

static void cpu_close(nnc_device *device) {
    Cpu *cpu = (Cpu *)device;
    if (cpu->pool) nnc_pool_close(cpu->pool);
    nnc_pages_unmap(&cpu->arena);
    nnc_pages_unmap(&cpu->scratch);
    free(cpu->paces);
    free(cpu);
}

static const nnc_device_calls CALLS = {cpu_run, cpu_send, cpu_receive, cpu_already_there, cpu_already_there, cpu_close};

static const nnc_plan *choose_plan(const nnc_program *program, uint32_t threads, char *error) {
    const nnc_plan *least = NULL;
    for (uint32_t p = 0; p < program->plan_count; p++) {
        const nnc_plan *plan = program->plans[p];
        bool has_wider =
            program->version >= 2 && p + 1 < program->plan_count && program->plans[p + 1]->kind == plan->kind;
        if (nnc_processor_runs(plan->kind) && (!has_wider || threads <= plan->cores)) return plan;
        if (plan->kind < NNC_PLAN_OPENCL_CPU) least = plan;
    }
    if (least)
        nnc_refuse(error, "'%s' needs %s, which this processor lacks: compile it again without --cpu", program->name,
                   least->kind == NNC_PLAN_AVX2 ? "AVX2 and FMA" : "AVX-512");
    else
        nnc_refuse(error, "'%s' has no kernels for the CPU: open it on \"opencl\", or compile it with --backend cpu",
                   program->name);
    return NULL;
}

static uint32_t useful_threads(const nnc_plan *plan, uint32_t threads) {
    uint64_t widest = 1;
    for (uint32_t s = 0; s < plan->stage_count && widest < threads; s++) {
        uint64_t tiles = nnc_stage_tiles(plan, &plan->stages[s]);
        if (tiles > widest) widest = tiles;
    }
    return widest < threads ? (uint32_t)widest : threads;
}

static nnc_status map_memory(Cpu *cpu, char *error) {
    const nnc_plan *plan = cpu->device.plan;
    uint64_t scratch = nnc_round_up(plan->scratch_bytes + NNC_SLACK, SCRATCH_GAP);
    uint64_t total = plan->arena_bytes + cpu->threads * scratch;
    if (total > SURELY_FITS && total > nnc_memory_limit())
        return nnc_fail(error, NNC_MEMORY,
                        "the model needs %llu MB of memory, and there are %llu MB: use a smaller batch or network",
                        nnc_megabytes(total), nnc_megabytes(nnc_memory_limit()));
    if (!nnc_pages_map(&cpu->arena, plan->arena_bytes + NNC_SLACK) ||
        !nnc_pages_map(&cpu->scratch, cpu->threads * scratch))
        return nnc_fail(error, NNC_MEMORY, "cannot allocate the %llu MB of memory that the model needs",
                        nnc_megabytes(total));
    cpu->device.arena = cpu->arena.start;
    for (uint32_t t = 0; t < cpu->threads; t++)
        cpu->runners[t] = (nnc_runner){plan, cpu->arena.start, cpu->scratch.start + t * scratch, NULL};
    return NNC_OK;
}

static nnc_status start_pool(Cpu *cpu, char *error) {
    uint32_t stages = cpu->device.plan->stage_count;
    cpu->paces = calloc(stages + 1, sizeof *cpu->paces);
    if (!cpu->paces) return nnc_out_of_memory(error);
    for (uint32_t s = 0; s < stages; s++) cpu->paces[s] = nnc_pace_start();
    return nnc_pool_open(cpu->runners, cpu->threads, &cpu->pool, error);
}

nnc_status nnc_cpu_open(const nnc_program *program, int wanted_threads, nnc_device **device, char *error) {
    const nnc_plan *plan = choose_plan(program, (uint32_t)wanted_threads, error);
    if (!plan) return NNC_DEVICE;
    uint32_t threads = useful_threads(plan, (uint32_t)wanted_threads);
    Cpu *cpu = calloc(1, sizeof *cpu + threads * sizeof *cpu->runners);
    if (!cpu) return nnc_out_of_memory(error);
    cpu->device.calls = &CALLS;
    cpu->device.plan = plan;
    cpu->threads = threads;
    nnc_status status = map_memory(cpu, error);
    if (status == NNC_OK && threads > 1) status = start_pool(cpu, error);
    if (status == NNC_OK) *device = &cpu->device;
    else cpu_close(&cpu->device);
    return status;
}
