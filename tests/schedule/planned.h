/* Plans a script's training step, and finds things in the result. */
#ifndef NNC_TESTS_PLANNED_H
#define NNC_TESTS_PLANNED_H

#include "codegen/schedule/tree/schedule.h"
#include "frontend/instance/instance.h"

#include <criterion/criterion.h>

#define WORKLOAD(name) NNC_SOURCE_DIR "/tests/bench/workloads/" name ".lua"
#define FIELD(name) NNC_SOURCE_DIR "/tests/bench/field/" name ".lua"
#define MODEL(name) NNC_SOURCE_DIR "/tests/schedule/" name ".lua"

typedef struct {
    Script *script;
    Instance *instance;
    Schedule *schedule;
} Planned;

Planned plan_for(const char *path, const char *define, const char *triple, const char *cpu, int cores);
/* For AVX-512. */
Planned plan(const char *path, const char *define, int cores);
void release(Planned planned);

typedef void Expectation(const Schedule *schedule);
void on_each_target(const char *path, Expectation *expect);

bool comes_from(const Kernel *kernel, const char *operation);
/* The contraction with the most multiply-adds. */
Kernel *largest_product(const Schedule *schedule);
double flops_of(const Schedule *schedule);
int count_kernels(const Schedule *schedule, bool (*is_wanted)(const Kernel *kernel));

#endif
