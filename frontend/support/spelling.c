#include "frontend/support/spelling.h"

#include "ir/support/integers.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

enum { LONGEST_WORD = 64 };

static bool same_letter(char a, char b) { return tolower((unsigned char)a) == tolower((unsigned char)b); }

/* Insertions, deletions, replacements and swaps of neighbours. */
static int edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, LONGEST_WORD + 1), columns = (int)strnlen(b, LONGEST_WORD + 1);
    if (rows > LONGEST_WORD || columns > LONGEST_WORD) return INT_MAX;
    int64_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (int j = 0; j <= columns; j++) cost[0][j] = j;
    for (int i = 1; i <= rows; i++) {
        cost[i][0] = i;
        for (int j = 1; j <= columns; j++) {
            int64_t replace = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            cost[i][j] = min_of(replace, 1 + min_of(cost[i - 1][j], cost[i][j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = min_of(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return (int)cost[rows][columns];
}

void spelling_offer(Spelling *spelling, const char *word) {
    size_t length = strlen(spelling->typed), known = strlen(word);
    int distance = edit_distance(spelling->typed, word);
    size_t shared = length < known ? length : known;
    bool begins_alike = shared >= 3 && strncmp(spelling->typed, word, shared) == 0;
    if (!begins_alike && (size_t)distance > 1 + length / 4) return;
    if (spelling->nearest && distance >= spelling->distance) return;
    spelling->nearest = word;
    spelling->distance = distance;
}

bool spelling_suggest(const Spelling *spelling, const char *prefix, Error *error) {
    if (!spelling->nearest) return false;
    return fail(error, "%s; did you mean '%s%s'?", error->message, prefix, spelling->nearest);
}
