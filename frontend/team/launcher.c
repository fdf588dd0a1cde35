#include "frontend/team/launcher.h"

#include <stdlib.h>

static int number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

Launch launch_from_environment(void) {
    static const struct {
        const char *process, *processes;
    } LAUNCHERS[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    };
    for (size_t k = 0; k < sizeof LAUNCHERS / sizeof *LAUNCHERS; k++)
        if (getenv(LAUNCHERS[k].process))
            return (Launch){number_in(LAUNCHERS[k].process), number_in(LAUNCHERS[k].processes)};
    return (Launch){0, 1};
}
