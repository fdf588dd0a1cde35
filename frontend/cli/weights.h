/* --weights: files that load in order, and together fit the model. */
#ifndef NNC_CLI_WEIGHTS_H
#define NNC_CLI_WEIGHTS_H

#include "frontend/cli/task.h"

/* Fills `task->weights`, with the shards in place of their index. */
bool task_list_weights(Task *task, Error *error);
/* `reports` is false for a second loading, which has nothing new to say. */
bool task_load_weights(Task *task, bool reports, Error *error);

#endif
