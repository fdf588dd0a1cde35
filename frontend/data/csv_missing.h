/* What data.missing makes of the missing cells of one table. */
#ifndef NNC_FRONTEND_DATA_CSV_MISSING_H
#define NNC_FRONTEND_DATA_CSV_MISSING_H

#include "frontend/data/csv_header.h"

/* Lines of the file on which something was done that the user may not expect. */
typedef struct {
    int64_t count, first, last;
    int column; /* on the first */
} GapLines;

typedef struct {
    const Source *source;
    const CsvHeader *header;
    const MissingRule **rules; /* for each column; NULL where a missing cell is an error */
    GapLines unlabelled, filled_targets;
} Gaps;

typedef struct {
    int field, element; /* among the source's fields, and within the field's part of a line */
    int64_t row, line;  /* among the table's lines from 0, and in the file */
} Gap;

Gaps gaps_new(Arena *arena, const Source *source, CsvHeader *header);
/* `values` is the field's part of the line, and follows that of the line above. */
bool gaps_fill(Gaps *gaps, Gap gap, char *values, Error *error);
/* Call it after the last line. */
void gaps_warn(const Gaps *gaps);

#endif
