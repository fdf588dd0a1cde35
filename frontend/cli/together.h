/* Running a command under a launcher. */
#ifndef NNC_CLI_TOGETHER_H
#define NNC_CLI_TOGETHER_H

#include "frontend/cli/task.h"

/* Runs it on all the processes if it can share its batches, and otherwise on the first. A failure leaves the error
   empty if it has been printed. */
bool run_command_together(const Command *command, Options *options, Error *error);

/* Before the first run: fails on all unless they have the same build, script, flags, sizes of data and tensors. */
bool task_check_team(Task *task, Error *error);
/* The same for the model's tensors alone. */
bool task_check_team_tensors(Task *task, Error *error);

#endif
