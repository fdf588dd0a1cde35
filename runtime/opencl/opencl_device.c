/* An OpenCL device: one buffer for the arena, one in-order queue, and one launch for each stage. */
#define _DEFAULT_SOURCE 1
#include "../core/device.h"

#if NNC_WITH_OPENCL

#include "../core/layout.h"
#include "../cpu/tiles.h"
#include "../os/pages.h"
#include "opencl.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_OUTBOX = 256 << 10, LARGEST_OUTBOX = 32 << 20, BATCHES_IN_AN_OUTBOX = 4 };

typedef struct {
    nnc_device device;
    nnc_opencl cl;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_mem arena, tables;
    cl_kernel *kernels; /* one for each stage, with its arguments set */
    cl_event marks[NNC_MAX_STARTED];
    nnc_pages copy;
    /* What is sent waits in one of two outboxes, so that the host can go on. The device empties one as the other fills.
     */
    nnc_pages outboxes;
    cl_event emptied[2];
    size_t outbox_bytes, filled;
    int outbox;
} Device;

/* Returns whether all is still well. */
static bool check(Device *self, cl_int code, const char *doing) {
    nnc_device *device = &self->device;
    if (code == CL_SUCCESS || device->status != NNC_OK) return device->status == NNC_OK;
    const char *name = self->cl.info.name;
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
        device->status = nnc_fail(device->failure, NNC_MEMORY,
                                  "%s ran out of memory while %s (OpenCL error %d): the model needs %llu MB, so close "
                                  "other programs, or use a smaller batch or network",
                                  name, doing, code, nnc_megabytes(device->plan->arena_bytes));
    else
        device->status = nnc_fail(device->failure, NNC_DEVICE,
                                  "%s failed while %s (OpenCL error %d), and what it held is lost: check its driver, "
                                  "then start again from a checkpoint, on this device or another",
                                  name, doing, code);
    return false;
}

static void forget_event(Device *self, cl_event *event) {
    if (*event) self->cl.clReleaseEvent(*event);
    *event = NULL;
}

static void set_mark(Device *self, cl_event *event) {
    forget_event(self, event);
    if (self->device.status != NNC_OK) return;
    if (check(self, self->cl.clEnqueueMarkerWithWaitList(self->queue, 0, NULL, event), "queuing work"))
        check(self, self->cl.clFlush(self->queue), "starting work");
}

static void await_mark(Device *self, cl_event *event) {
    if (*event) check(self, self->cl.clWaitForEvents(1, event), "running");
    forget_event(self, event);
}

static bool launch(Device *self, cl_command_queue queue, uint32_t s, cl_event *event) {
    const nnc_plan *plan = self->device.plan;
    size_t local = plan->stages[s].group_size, global = local * nnc_stage_tiles(plan, &plan->stages[s]);
    if (self->device.status != NNC_OK || global == 0) return false;
    cl_int code = self->cl.clEnqueueNDRangeKernel(queue, self->kernels[s], 1, NULL, &global, &local, 0, NULL, event);
    return check(self, code, "launching a kernel");
}

/* Timing slows some drivers, so it has a queue of its own. */
static void run_timed(Device *self, const nnc_plan_entry *entry, double *seconds) {
    const nnc_opencl *cl = &self->cl;
    const nnc_plan *plan = self->device.plan;
    if (!check(self, cl->clFinish(self->queue), "running")) return;
    cl_int code;
    cl_command_queue queue = cl->clCreateCommandQueue(self->context, cl->device, CL_QUEUE_PROFILING_ENABLE, &code);
    if (!check(self, code, "making a queue")) return;
    for (uint32_t s = entry->first_stage; s < entry->first_stage + entry->stage_count; s++) {
        cl_event event = NULL;
        cl_ulong start = 0, end = 0;
        if (launch(self, queue, s, &event) && check(self, cl->clWaitForEvents(1, &event), "running")) {
            cl->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
            cl->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
            seconds[plan->jobs[plan->stages[s].first_job].first_call] += 1e-9 * (double)(end - start);
        }
        forget_event(self, &event);
    }
    cl->clReleaseCommandQueue(queue);
}

static void device_run(nnc_device *device, const nnc_plan_entry *entry, double *seconds) {
    Device *self = (Device *)device;
    if (seconds) run_timed(self, entry, seconds);
    else
        for (uint32_t s = 0; s < entry->stage_count; s++) launch(self, self->queue, entry->first_stage + s, NULL);
}

static char *outbox_room(Device *self, size_t bytes) {
    if (self->filled + bytes > self->outbox_bytes) {
        set_mark(self, &self->emptied[self->outbox]);
        self->outbox = !self->outbox;
        self->filled = 0;
        await_mark(self, &self->emptied[self->outbox]);
    }
    char *room = self->outboxes.start + (size_t)self->outbox * self->outbox_bytes + self->filled;
    self->filled += nnc_round_up(bytes, NNC_ALIGNMENT);
    return room;
}

static void device_send(nnc_device *device, uint64_t offset, uint64_t bytes) {
    Device *self = (Device *)device;
    if (device->status != NNC_OK || bytes == 0) return;
    bool blocking = bytes > self->outbox_bytes;
    const char *from = device->arena + offset;
    if (!blocking) from = memcpy(outbox_room(self, bytes), from, bytes);
    check(self, self->cl.clEnqueueWriteBuffer(self->queue, self->arena, blocking, offset, bytes, from, 0, NULL, NULL),
          "receiving data");
}

static void device_receive(nnc_device *device, uint64_t offset, uint64_t bytes, void *to) {
    Device *self = (Device *)device;
    if (device->status != NNC_OK || bytes == 0) return;
    check(self, self->cl.clEnqueueReadBuffer(self->queue, self->arena, CL_FALSE, offset, bytes, to, 0, NULL, NULL),
          "sending results");
}

static void device_mark(nnc_device *device, int mark) { set_mark((Device *)device, &((Device *)device)->marks[mark]); }

/* It waits even after a failure, since the driver may still be writing to the host's memory. */
static void device_wait(nnc_device *device, int mark) {
    Device *self = (Device *)device;
    if (mark == NNC_END_OF_QUEUE) check(self, self->cl.clFinish(self->queue), "running");
    else await_mark(self, &self->marks[mark]);
}

static void device_close(nnc_device *device) {
    Device *self = (Device *)device;
    const nnc_opencl *cl = &self->cl;
    if (self->queue) cl->clFinish(self->queue);
    for (int m = 0; m < NNC_MAX_STARTED; m++) forget_event(self, &self->marks[m]);
    for (int o = 0; o < 2; o++) forget_event(self, &self->emptied[o]);
    for (uint32_t s = 0; self->kernels && s < device->plan->stage_count; s++)
        if (self->kernels[s]) cl->clReleaseKernel(self->kernels[s]);
    if (self->program) cl->clReleaseProgram(self->program);
    if (self->tables) cl->clReleaseMemObject(self->tables);
    if (self->arena) cl->clReleaseMemObject(self->arena);
    if (self->queue) cl->clReleaseCommandQueue(self->queue);
    if (self->context) cl->clReleaseContext(self->context);
    nnc_pages_unmap(&self->copy);
    nnc_pages_unmap(&self->outboxes);
    free((void *)self->kernels);
    free(self);
}

static const nnc_device_calls CALLS = {device_run, device_send, device_receive, device_mark, device_wait, device_close};

static uint64_t arena_size(const nnc_plan *plan) { return nnc_round_up(plan->arena_bytes + NNC_SLACK, NNC_ALIGNMENT); }

static nnc_status check_fit(const nnc_plan *plan, const nnc_opencl_info *info, char *error) {
    uint32_t group_size = 1;
    for (uint32_t s = 0; s < plan->stage_count; s++)
        if (plan->stages[s].group_size > group_size) group_size = plan->stages[s].group_size;
    if (group_size > info->group_size || plan->local_bytes > info->local_bytes)
        return nnc_fail(error, NNC_DEVICE,
                        "the kernels need work-groups of %u items with %u bytes of local memory, and %s allows %u and "
                        "%llu: choose another device",
                        group_size, plan->local_bytes, info->name, info->group_size,
                        (unsigned long long)info->local_bytes);
    if (arena_size(plan) > info->buffer_bytes)
        return nnc_fail(error, NNC_MEMORY,
                        "the model needs %llu MB in one buffer, and %s allows %llu MB: use a smaller batch or network, "
                        "or another device",
                        nnc_megabytes(arena_size(plan)), info->name, (unsigned long long)info->buffer_bytes / 1000000);
    return NNC_OK;
}

/* The first that fits, of the device's own kind if there is one. */
static nnc_status choose_plan(Device *self, const nnc_program *program, char *error) {
    nnc_status status = NNC_OK;
    for (int any_kind = 0; any_kind < 2; any_kind++)
        for (uint32_t p = 0; p < program->plan_count; p++) {
            const nnc_plan *plan = self->device.plan = program->plans[p];
            if (plan->kind < NNC_PLAN_OPENCL_CPU || (!any_kind && plan->kind != self->cl.info.kind)) continue;
            char reason[NNC_ERROR_BYTES];
            status = check_fit(plan, &self->cl.info, reason);
            if (status == NNC_OK) return NNC_OK;
            nnc_refuse(error, "%s", reason);
        }
    if (status != NNC_OK) return status;
    return nnc_fail(error, NNC_DEVICE, "'%s' has no kernels for OpenCL: compile it with --backend cpu,opencl",
                    program->name);
}

static bool map_host_memory(Device *self, const nnc_program *program) {
    size_t wanted = LEAST_OUTBOX;
    for (uint32_t t = 0; t < program->tensor_count; t++)
        if (program->tensors[t].role == NNC_INPUT)
            wanted += BATCHES_IN_AN_OUTBOX * nnc_round_up(nnc_tensor_bytes(&program->tensors[t]), NNC_ALIGNMENT);
    self->outbox_bytes = wanted < LARGEST_OUTBOX ? wanted : LARGEST_OUTBOX;
    self->kernels = (cl_kernel *)calloc(self->device.plan->stage_count + 1, sizeof(cl_kernel));
    bool mapped = nnc_pages_map(&self->copy, arena_size(self->device.plan)) &&
                  nnc_pages_map(&self->outboxes, 2 * self->outbox_bytes);
    self->device.arena = self->copy.start;
    return check(self, mapped && self->kernels ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "opening");
}

static bool make_queue(Device *self) {
    const nnc_opencl *cl = &self->cl;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)cl->platform, 0};
    cl_int code;
    self->context = cl->clCreateContext(properties, 1, &cl->device, NULL, NULL, &code);
    if (code == CL_SUCCESS) self->queue = cl->clCreateCommandQueue(self->context, cl->device, 0, &code);
    return check(self, code, "opening");
}

static bool make_buffers(Device *self) {
    const nnc_opencl *cl = &self->cl;
    const nnc_plan *plan = self->device.plan;
    uint64_t zero = 0;
    cl_int code;
    self->tables = cl->clCreateBuffer(self->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                      (plan->table_count ? plan->table_count : 1) * sizeof zero,
                                      plan->table_count ? (void *)plan->tables : &zero, &code);
    if (code == CL_SUCCESS)
        self->arena = cl->clCreateBuffer(self->context, CL_MEM_READ_WRITE, arena_size(plan), NULL, &code);
    if (code == CL_SUCCESS)
        code =
            cl->clEnqueueFillBuffer(self->queue, self->arena, &zero, sizeof zero, 0, arena_size(plan), 0, NULL, NULL);
    /* Drivers allocate at the first use. */
    if (code == CL_SUCCESS) code = cl->clFinish(self->queue);
    return check(self, code, "allocating");
}

static bool make_kernel(Device *self, uint32_t s) {
    const nnc_opencl *cl = &self->cl;
    const nnc_plan_stage *stage = &self->device.plan->stages[s];
    cl_int code;
    cl_kernel kernel = self->kernels[s] = cl->clCreateKernel(self->program, stage->kernel, &code);
    if (code == CL_SUCCESS) code = cl->clSetKernelArg(kernel, 0, sizeof(cl_mem), (void *)&self->arena);
    if (code == CL_SUCCESS) code = cl->clSetKernelArg(kernel, 1, sizeof(cl_mem), (void *)&self->tables);
    if (code == CL_SUCCESS) code = cl->clSetKernelArg(kernel, 2, sizeof stage->first_job, &stage->first_job);
    return check(self, code, "preparing a kernel");
}

static nnc_status open_on(Device *self, const nnc_program *program, int index, const char *cache, char *error) {
    if (!nnc_opencl_find(&self->cl, index, error)) return NNC_DEVICE;
    nnc_status status = choose_plan(self, program, error);
    if (status != NNC_OK) return status;
    self->cl.emulates_gpu = self->device.plan->kind == NNC_PLAN_OPENCL_GPU && self->cl.info.kind == NNC_PLAN_OPENCL_CPU;
    if (map_host_memory(self, program) && make_queue(self) && make_buffers(self)) {
        self->program = nnc_opencl_build(&self->cl, self->context, self->device.plan->source, cache, error);
        if (!self->program) return NNC_DEVICE;
        for (uint32_t s = 0; s < self->device.plan->stage_count && make_kernel(self, s);) s++;
    }
    return self->device.status == NNC_OK ? NNC_OK : nnc_fail(error, self->device.status, "%s", self->device.failure);
}

nnc_status nnc_opencl_open(const nnc_program *program, int index, const char *cache, nnc_device **device, char *error) {
    Device *self = calloc(1, sizeof *self);
    if (!self) return nnc_out_of_memory(error);
    self->device.calls = &CALLS;
    /* The compiler inside some drivers takes these over from the host. */
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXCPU, SIGXFSZ};
    enum { SIGNAL_COUNT = sizeof SIGNALS / sizeof *SIGNALS };
    struct sigaction handlers[SIGNAL_COUNT];
    for (int s = 0; s < SIGNAL_COUNT; s++) sigaction(SIGNALS[s], NULL, &handlers[s]);
    nnc_status status = open_on(self, program, index, cache, error);
    for (int s = 0; s < SIGNAL_COUNT; s++) sigaction(SIGNALS[s], &handlers[s], NULL);
    if (status == NNC_OK) *device = &self->device;
    else device_close(&self->device);
    return status;
}

#else

nnc_status nnc_opencl_open(const nnc_program *program, int index, const char *cache, nnc_device **device, char *error) {
    (void)program, (void)index, (void)cache, (void)device;
    nnc_opencl_count(error);
    return NNC_DEVICE;
}

#endif
