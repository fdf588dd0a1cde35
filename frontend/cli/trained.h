/* The columns and the classes that a model is trained with. Its files record them, as docs/checkpoints.md describes, so
   that a later table or script cannot put them in another order unnoticed. */
#ifndef NNC_CLI_TRAINED_H
#define NNC_CLI_TRAINED_H

#include "frontend/cli/task.h"

/* Sets `task->fields`, from the checkpoint to resume or else from the weights. A file that cannot be read is left for
   its loading to report. */
void task_recall_fields(Task *task);
/* Takes the columns of the training data in place of those. */
void task_adopt_columns(Task *task, const DataRequest *request, const Dataset *dataset);
/* For nnc_saving.fields: NULL if there is nothing to record. */
const char *task_fields_text(Task *task);

#endif
