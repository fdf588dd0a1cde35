/* Training and test curves as SVG: one panel for each of a run's means. */
#ifndef NNC_CLI_TRAIN_PLOT_H
#define NNC_CLI_TRAIN_PLOT_H

#include "ir/support/error.h"

#include <jansson.h>

/* `curves` has the arrays "train" and "test", of points such as {"at": 1.5, "means": {"loss": 0.3}}. `unit` names what
   "at" counts. */
bool plot_write(const char *path, const char *title, const char *unit, const json_t *curves, Error *error);

#endif
