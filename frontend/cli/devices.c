#include "frontend/cli/command.h"
#include "frontend/instance/device.h"
#include "frontend/support/machine.h"
#include "runtime/host.h"

static bool run(const Options *options, Error *error) {
    (void)options;
    Target target;
    if (!device_target((Device){BACKEND_CPU, 0}, &target, error)) return false;
    char memory[QUANTITY_TEXT], local[QUANTITY_TEXT];
    printf("cpu       %s, %d cores, %s\n", target.name, usable_cores(),
           quantity_text((double)usable_memory(), "B", memory));
    int count = nnc_opencl_count(error->message);
    if (count == 0) warn_user("%s", error->message);
    for (int i = 0; i < count; i++) {
        nnc_opencl_info info;
        if (!nnc_opencl_describe(i, &info, error->message)) return false;
        printf("opencl:%-2d %s (%s, driver %s)\n", i, info.name, info.platform, info.driver);
        printf("%9s %s schedule, %u compute units, %s; work-groups of up to %u items with %s\n", "",
               info.kind == NNC_PLAN_OPENCL_CPU ? "CPU" : "GPU", info.compute_units,
               quantity_text((double)info.memory_bytes, "B", memory), info.group_size,
               quantity_text((double)info.local_bytes, "B", local));
    }
    return true;
}

const Command devices_command = {
    .name = "devices",
    .summary = "List the CPU and each OpenCL device",
    .description =
        "Lists the CPU and each OpenCL device. For opencl:N, give other commands --backend opencl --device N.",
    .example = "nnc devices",
    .run = run,
};
