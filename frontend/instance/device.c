#include "frontend/instance/device.h"

#include "ir/support/integers.h"
#include "runtime/host.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *const backend_names[BACKEND_COUNT + 1] = {"cpu", "opencl", "reference", NULL};

/* An empty variable counts as unset. */
static const char *environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool cpu_target(Target *target, Error *error) {
    const char *name = environment("NNC_CPU");
    if (!target_find(NULL, name ? name : "native", target, error)) return fail(error, "NNC_CPU: %s", error->message);
    target->costs = cpu_costs_here(target->costs);
    return target_runs_here(target) || fail(error, "NNC_CPU: this processor does not run %s code", target->name);
}

static bool read_count(const char *name, int64_t *count, Error *error) {
    const char *text = environment(name);
    if (!text) return true;
    char *end;
    *count = strtoll(text, &end, 10);
    return (!*end && *count > 0) || fail(error, "%s: expected a positive whole number, found '%s'", name, text);
}

static bool lower_limit(const char *name, int64_t *limit, Error *error) {
    int64_t lowered = *limit;
    if (!read_count(name, &lowered, error)) return false;
    *limit = min_of(*limit, lowered);
    return true;
}

static bool count_units(Target *target, int64_t units, Error *error) {
    if (!read_count("NNC_OPENCL_UNITS", &units, error)) return false;
    if (units > MOST_UNITS)
        return fail(error, "NNC_OPENCL_UNITS: expected at most %d compute units, found %" PRId64, MOST_UNITS, units);
    if (units) target->cores = (int)units;
    return true;
}

bool ordinary_gpu_target(Target *target, Error *error) {
    *target = target_opencl(NNC_PLAN_OPENCL_GPU, 0, 0, 0);
    return count_units(target, 0, error);
}

static bool choose_schedule(nnc_plan_kind *kind, Error *error) {
    const char *name = environment("NNC_OPENCL_SCHEDULE");
    if (!name) return true;
    if (strcmp(name, "gpu") == 0) *kind = NNC_PLAN_OPENCL_GPU;
    else if (strcmp(name, "cpu") == 0) *kind = NNC_PLAN_OPENCL_CPU;
    else return fail(error, "NNC_OPENCL_SCHEDULE: expected gpu or cpu, found '%s'", name);
    return true;
}

static bool opencl_target(Device device, Target *target, Error *error) {
    nnc_opencl_info info;
    if (!nnc_opencl_describe(device.number, &info, error->message)) return false;
    int64_t group_size = device.group_limit ? (uint32_t)device.group_limit : info.group_size,
            local_bytes = (int64_t)info.local_bytes;
    if (!choose_schedule(&info.kind, error) || !lower_limit("NNC_OPENCL_GROUP_SIZE", &group_size, error) ||
        !lower_limit("NNC_OPENCL_LOCAL_BYTES", &local_bytes, error))
        return false;
    *target = target_opencl(info.kind, group_size, local_bytes, (int)info.lanes);
    target->tuning = device.tuning;
    return count_units(target, min_of(info.compute_units, MOST_UNITS), error);
}

bool device_target(Device device, Target *target, Error *error) {
    return device.backend == BACKEND_OPENCL ? opencl_target(device, target, error) : cpu_target(target, error);
}

int device_in_turn(int turn) {
    Error ignored; /* opening the device reports it */
    nnc_opencl_info first, info;
    if (turn == 0 || !nnc_opencl_describe(0, &first, ignored.message)) return 0;
    int count = nnc_opencl_count(ignored.message), number = 0;
    while (turn > 0) {
        number = (number + 1) % count;
        turn -=
            number == 0 || (nnc_opencl_describe(number, &info, ignored.message) && strcmp(info.name, first.name) == 0);
    }
    return number;
}
