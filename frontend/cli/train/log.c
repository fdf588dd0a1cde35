#include "frontend/cli/train/log.h"

#include "frontend/cli/tally.h"

#include <errno.h>
#include <string.h>

/* Flushing before the buffer fills means that a killed run leaves whole lines. */
enum { LINES_IN_A_WRITE = 16 };

bool log_open(Log *log, const char *path, bool append, Error *error) {
    *log = (Log){.path = path, .stream = fopen(path, append ? "a" : "w")};
    return log->stream || fail(error, "cannot write %s: %s", path, strerror(errno));
}

void log_write(Log *log, json_t *event) {
    json_print_line(event, log->stream);
    if (++log->unflushed == LINES_IN_A_WRITE || ferror(log->stream)) log_flush(log);
}

void log_flush(Log *log) {
    if (log->stream && (fflush(log->stream) != 0 || ferror(log->stream)) && !log->failure) log->failure = errno;
    log->unflushed = 0;
}

bool log_close(Log *log, Error *error) {
    if (!log->stream) return true;
    if (fclose(log->stream) != 0 && !log->failure) log->failure = errno;
    log->stream = NULL;
    return !log->failure || fail(error, "cannot write %s: %s", log->path, strerror(log->failure));
}
