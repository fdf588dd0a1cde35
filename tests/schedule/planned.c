#include "tests/schedule/planned.h"

#include <string.h>

Planned plan_for(const char *path, const char *define, const char *triple, const char *cpu, int cores) {
    Error error;
    Target target;
    Planned planned = {script_open(&define, define != NULL, &error)};
    cr_assert(planned.script && target_find(triple, cpu, &target, &error), "%s", error.message);
    target.cores = cores;
    const Definition *definition = script_load(planned.script, path, &error);
    cr_assert(definition, "%s", error.message);
    TraceRequest request = {"train", definition->batch};
    planned.instance = instance_plan(definition, (TraceRequests){&request, 1, 1}, &target, 1, &error);
    cr_assert(planned.instance, "%s", error.message);
    planned.schedule = planned.instance->build->schedules.items[0];
    return planned;
}

Planned plan(const char *path, const char *define, int cores) {
    return plan_for(path, define, "x86_64-linux-gnu", "avx512", cores);
}

void release(Planned planned) {
    instance_close(planned.instance);
    script_close(planned.script);
}

void on_each_target(const char *path, Expectation *expect) {
    static const char *const TARGETS[][2] = {
        {"x86_64-linux-gnu", "avx512"}, {"x86_64-linux-gnu", "avx2"}, {"aarch64-linux-gnu", "neon"}};
    for (size_t t = 0; t < sizeof TARGETS / sizeof *TARGETS; t++) {
        Planned planned = plan_for(path, NULL, TARGETS[t][0], TARGETS[t][1], FEW_CORES);
        expect(planned.schedule);
        release(planned);
    }
}

bool comes_from(const Kernel *kernel, const char *operation) {
    EACH (origin, kernel->origins)
        if (strcmp(origin->operation, operation) == 0) return true;
    return false;
}

Kernel *largest_product(const Schedule *schedule) {
    Kernel *largest = schedule->kernels.items[0];
    EACH (kernel, schedule->kernels)
        if (kernel_flops(*kernel) > kernel_flops(largest)) largest = *kernel;
    return largest;
}

double flops_of(const Schedule *schedule) {
    double flops = 0;
    EACH (kernel, schedule->kernels) flops += kernel_flops(*kernel);
    return flops;
}

int count_kernels(const Schedule *schedule, bool (*is_wanted)(const Kernel *kernel)) {
    int count = 0;
    EACH (kernel, schedule->kernels) count += is_wanted(*kernel);
    return count;
}
