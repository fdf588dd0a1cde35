#include "frontend/cli/train/training.h"

#include <signal.h>

/* mpirun and Slurm pass on SIGUSR1 with no SIGKILL behind it, and SIGXCPU comes before that of a limit on CPU time. */
static const struct {
    int number;
    const char *name;
} STOPS[] = {{SIGINT, "SIGINT"}, {SIGTERM, "SIGTERM"}, {SIGHUP, "SIGHUP"}, {SIGUSR1, "SIGUSR1"}, {SIGXCPU, "SIGXCPU"}};
enum { STOP_COUNT = sizeof STOPS / sizeof *STOPS };

static volatile sig_atomic_t caught; /* a handler has no other way to be heard */

static void remember(int number) { caught = number; }

bool signals_ignore_hang_up(void) {
    struct sigaction action;
    return sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void signals_catch(bool ignores_hang_up) {
    struct sigaction action = {.sa_handler = remember, .sa_flags = SA_RESTART};
    for (int k = 0; k < STOP_COUNT; k++)
        if (STOPS[k].number == SIGHUP && ignores_hang_up) signal(SIGHUP, SIG_IGN);
        else sigaction(STOPS[k].number, &action, NULL);
    signal(SIGPIPE, SIG_IGN); /* Ctrl-C also ends a `tee`, and the run must still be saved */
}

int signal_caught(const Training *training) { return team_signal(training->options->team, caught); }

const char *signal_name(int number) {
    int k = 0;
    while (k + 1 < STOP_COUNT && STOPS[k].number != number) k++;
    return STOPS[k].name;
}
