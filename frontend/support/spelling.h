/* "Did you mean": the known word nearest to one that the user typed. */
#ifndef NNC_FRONTEND_SPELLING_H
#define NNC_FRONTEND_SPELLING_H

#include "ir/support/error.h"

/* Set `typed`, then offer each known word. `nearest` stays NULL while none is near enough. */
typedef struct {
    const char *typed, *nearest;
    int distance;
} Spelling;

void spelling_offer(Spelling *spelling, const char *word);

/* Adds "; did you mean 'PREFIXWORD'?" to the error if a word was near. Returns false, like `fail`. */
bool spelling_suggest(const Spelling *spelling, const char *prefix, Error *error);

#endif
