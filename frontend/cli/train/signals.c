#include "frontend/cli/train/training.h"

#include <signal.h>

static volatile sig_atomic_t caught; /* a handler has no other way to be heard */

static void remember(int number) { caught = number; }

/* Call it once the model is open, since an OpenCL driver may install handlers of its own. */
void signals_catch(void) {
    struct sigaction action = {.sa_handler = remember, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN); /* Ctrl-C also ends a `tee`, and the run must still be saved */
}

const char *signal_caught(const Training *training) {
    int number = team_signal(training->options->team, caught);
    return !number ? NULL : number == SIGINT ? "SIGINT" : "SIGTERM";
}
