/* Tells a row of totals or averages, as spreadsheets put under a table, from a row of data. */
#ifndef NNC_FRONTEND_DATA_CSV_TOTALS_H
#define NNC_FRONTEND_DATA_CSV_TOTALS_H

#include "frontend/data/csv_header.h"

typedef struct {
    double all, section; /* the sums of all its numbers, and of those since the last row of totals */
    int64_t count, nonzero;
    int64_t line; /* of the last number, which two fields may both read */
} ColumnSums;

typedef struct {
    const Source *source;
    ColumnSums *columns;
    int column_count;
    int64_t skipped, first_skipped;
    int64_t doubted, first_doubted; /* rows that were kept, though they begin with a word such as "Total" */
} Totals;

Totals totals_new(Arena *arena, const Source *source, const CsvHeader *header);

static inline void totals_add(Totals *totals, int column, int64_t line, double value) {
    ColumnSums *sums = &totals->columns[column];
    if (sums->line == line) return;
    *sums = (ColumnSums){sums->all + value, sums->section + value, sums->count + 1, sums->nonzero + (value != 0), line};
}

/* Whether the current record sums up the numbers that were added. */
bool totals_skip(Totals *totals, const Records *records);
/* Call it after the last line. */
void totals_warn(const Totals *totals);

#endif
