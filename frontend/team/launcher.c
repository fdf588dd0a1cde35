#include "frontend/team/launcher.h"

#include <stdlib.h>

static int number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* A batch script has SLURM_NTASKS and is task 0 too, but it is one process, outside any step. */
static Launch launch_by_plain_srun(void) {
    int task = number_in("SLURM_PROCID"), tasks = number_in("SLURM_STEP_NUM_TASKS");
    if (!tasks && (task || getenv("SLURM_STEP_ID") || getenv("SLURM_STEPID"))) tasks = number_in("SLURM_NTASKS");
    if (!getenv("SLURM_PROCID") || (!task && tasks <= 1)) return (Launch){.processes = 1};
    return (Launch){.process = task, .processes = tasks > 1 ? tasks : 0, .is_apart = true};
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
    return launch_by_plain_srun();
}
