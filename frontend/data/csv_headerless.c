/* Where a table without a header begins, and what separates its cells. */
#include "frontend/data/csv_header.h"
#include "ir/support/integers.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    RecordPlace place;
    int cells, filled, numbers;
    int used; /* the cells up to the last that is not empty */
} Outline;

/* The first records of the text under one separator. */
typedef struct {
    Outline records[SEARCHED_RECORDS];
    int count;
    int width, as_wide; /* the commonest count of cells, and the records that have it */
} Reading;

static Outline outline_of(const Records *records) {
    Outline outline = {records->place, records->count, records->filled, records_count_numbers(records), records->count};
    while (records_cell(records, outline.used - 1).size == 0) outline.used--;
    return outline;
}

static Reading read_with(Span text, char separator) {
    Reading reading = {0};
    Records records;
    Error ignored;
    records_open(&records, (RecordPlace){text.data, 1, separator}, text.data + text.size, false, &ignored);
    while (reading.count < SEARCHED_RECORDS && records_next(&records) && records.count)
        reading.records[reading.count++] = outline_of(&records);
    records_close(&records);
    for (int i = 0; i < reading.count; i++) {
        int as_wide = 0;
        for (int k = 0; k < reading.count; k++) as_wide += reading.records[k].cells == reading.records[i].cells;
        if (as_wide < reading.as_wide) continue;
        reading.width = reading.records[i].cells;
        reading.as_wide = as_wide;
    }
    return reading;
}

static int64_t columns_needed(const Source *source) {
    const DataOptions *options = &source->dataset->request.options;
    int64_t needed = 0;
    for (int i = 0; i < source->fields.count; i++) {
        const ColumnNames *listed = csv_listed_columns(options, source_field(source, i));
        if (!listed) needed = max_of(needed, csv_line_width(source_field(source, i), options));
        else
            EACH (name, *listed) needed = max_of(needed, strtoll(*name, NULL, 10));
    }
    return needed;
}

static bool is_better(const Reading *a, const Reading *b, int64_t needed) {
    if ((a->width >= needed) != (b->width >= needed)) return a->width >= needed;
    if ((a->width > 1) != (b->width > 1)) return a->width > 1;
    return a->as_wide > b->as_wide;
}

static void keep_better(Reading *best, Reading other, int64_t needed) {
    if (is_better(&other, best, needed)) *best = other;
}

static bool is_note(const Outline *record, const Reading *reading) {
    return record->numbers == 0 && (record->cells != reading->width || (record->filled == 1 && reading->width > 1));
}

bool csv_number_columns(Arena *arena, const Source *source, Span text, CsvHeader *header, Error *error) {
    int64_t needed = columns_needed(source);
    Reading best = {0};
    for (const char *separator = CSV_SEPARATORS; *separator; separator++)
        keep_better(&best, read_with(text, *separator), needed);
    /* Spaces turn up inside cells and after commas, but runs of tabs align columns as spaces do. */
    if (best.width < max_of(needed, 2) || best.records->place.separator == '\t')
        keep_better(&best, read_with(text, BLANKS), needed);
    if (best.count == 0) return fail(error, "the file is empty, or its first row is past the limits");

    int first = 0;
    while (first + 1 < best.count && is_note(&best.records[first], &best)) first++;
    header->body = best.records[first].place;
    header->line = header->body.line;
    if (first) source_warn(source, "the lines before line %" PRId64 " are taken for notes, and skipped", header->line);

    /* Rows that all end in a separator have no further column, unless the script asks for it. */
    header->named = (int)min_of(needed, best.width);
    for (int i = first; i < best.count; i++)
        if (best.records[i].cells == best.width) header->named = (int)max_of(header->named, best.records[i].used);
    for (int i = 0; i < best.width; i++)
        PUSH(arena, header->names, as_span(i < header->named ? arena_format(arena, "%d", i + 1) : ""));
    return true;
}
