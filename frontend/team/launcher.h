/* What a launcher such as mpirun or srun tells the processes that it starts. */
#ifndef NNC_FRONTEND_TEAM_LAUNCHER_H
#define NNC_FRONTEND_TEAM_LAUNCHER_H

#include <stdbool.h>

typedef struct {
    int process;   /* from 0 */
    int processes; /* 1 without a launcher, and 0 if the launcher does not say */
    bool is_apart; /* the launcher gave them no way to meet, as a plain srun does */
} Launch;

Launch launch_from_environment(void);

#endif
