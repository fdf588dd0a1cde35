/* Why something failed, as text for the user. */
#ifndef NNC_IR_ERROR_H
#define NNC_IR_ERROR_H

#include <stdbool.h>

typedef struct {
    char message[2048];
} Error;

/* Sets the message and returns false, for `return fail(error, ...)`. The old message may be among the arguments. */
bool fail(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
