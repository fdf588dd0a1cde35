/* What the interpreter can tell the user about a run that a model has made. The model still holds that run's inputs. */
#ifndef NNC_FRONTEND_EXPLAIN_H
#define NNC_FRONTEND_EXPLAIN_H

#include "frontend/instance/instance.h"

/* Why the guard rejected it: the operation and the script line. The model has made `later_runs` more runs of the entry
   since. A cause that lies in the inputs is always found. Any other needs a replay of the whole run, which a large
   model gets only now and then. */
void explain_rejection(const Instance *instance, const char *entry, int rows, int later_runs, Error *explanation);

/* Warns of each of the entry's doubts that the inputs and the settings bear out, such as a rate below 0. */
void voice_doubts(const Instance *instance, const char *entry, int rows);
/* The same on the 1st, 2nd, 4th... call for an entry, so that it may follow every run. */
void voice_doubts_at_times(const Instance *instance, const char *entry, int rows);

/* For a value that the user gives a setting. */
void warn_if_negative_rate(const char *setting, double value);

#endif
