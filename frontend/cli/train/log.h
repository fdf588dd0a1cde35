/* --log: lines of JSON. A failure to write one does not stop training, and is reported at the end. */
#ifndef NNC_CLI_TRAIN_LOG_H
#define NNC_CLI_TRAIN_LOG_H

#include "ir/support/error.h"

#include <jansson.h>

/* A zeroed Log is closed. */
typedef struct {
    const char *path;
    FILE *stream;
    int unflushed; /* lines */
    int failure;   /* the first errno */
} Log;

bool log_open(Log *log, const char *path, bool append, Error *error);
/* Releases the event. */
void log_write(Log *log, json_t *event);
/* Both do nothing to a closed log. */
void log_flush(Log *log);
bool log_close(Log *log, Error *error);

#endif
