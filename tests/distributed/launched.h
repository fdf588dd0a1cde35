/* Runs nnc under mpirun, in the workshop of the command line's tests. */
#ifndef NNC_TESTS_DISTRIBUTED_LAUNCHED_H
#define NNC_TESTS_DISTRIBUTED_LAUNCHED_H

#include "tests/cli/program.h"

#define LAUNCH NNC_SOURCE_DIR "/tests/distributed/launch"
/* Between the arguments of two processes that are to differ. */
#define AND_ANOTHER " : -n 1 '" NNC "' "
#define MEETING "'" NNC_SOURCE_DIR "/tests/distributed/scripts/meeting.lua' --data table.csv "

/* `succeeds` and `fails` start this many processes from now on; with 0, they use no launcher. */
void launch(int processes);

/* Two logs must have the same steps and tests, to rounding. */
void expect_same_course(const char *log, const char *expected_log);

#endif
