#include "frontend/data/csv_records.h"

#include "frontend/data/words.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { PARSER_BLOCK_BYTES = 1 << 16 };

/* The length of the blank that starts or ends `size` bytes. A table pasted from a web page has no-break spaces. */
static size_t leading_blank(const char *text, size_t size) {
    if (size && (*text == ' ' || *text == '\t')) return 1;
    return size >= 2 && text[0] == '\xc2' && text[1] == '\xa0' ? 2 : 0;
}

static size_t trailing_blank(const char *text, size_t size) {
    if (size && leading_blank(text + size - 1, 1)) return 1;
    return size >= 2 && leading_blank(text + size - 2, 2) == 2 ? 2 : 0;
}

static void add_cell(void *cell, size_t size, void *context) {
    Records *records = context;
    if (records->failed) return;
    const char *first = cell; /* libcsv trims only outside quotes */
    for (size_t blank; (blank = leading_blank(first, size)); size -= blank) first += blank;
    for (size_t blank; (blank = trailing_blank(first, size));) size -= blank;

    char *text = buffer_extend(&records->text, size, records->error);
    uint32_t *end = buffer_extend(&records->ends, sizeof *end, records->error);
    if (records->count == MAX_COLUMNS) fail(records->error, "more than the limit of %d columns", MAX_COLUMNS);
    records->failed = !text || !end || records->count == MAX_COLUMNS;
    if (records->failed) return;
    if (size) memcpy(text, first, size);
    *end = (uint32_t)records->text.size;
    records->count++;
    records->filled += size > 0;
}

static void end_record(int terminator, void *context) {
    (void)terminator;
    ((Records *)context)->is_complete = true;
}

void records_open(Records *records, RecordPlace start, const char *end, bool strict, Error *error) {
    *records = (Records){.next = start, .end = end, .error = error};
    csv_init(&records->parser, strict ? CSV_STRICT | CSV_STRICT_FINI : 0);
    csv_set_delim(&records->parser, start.separator);
    csv_set_blk_size(&records->parser, PARSER_BLOCK_BYTES);
}

void records_close(Records *records) {
    csv_free(&records->parser);
    buffer_free(&records->text);
    buffer_free(&records->ends);
}

/* The end of the next line, looking no further than `limit`. The search for LF is kept for files with CR alone. */
static const char *line_end(Records *records, const char *limit) {
    const char *at = records->next.at, *feed = records->next_line_feed;
    if (!feed || feed < at) feed = at;
    if (feed < limit && *feed != '\n') feed = memchr(feed, '\n', limit - feed);
    records->next_line_feed = feed = feed ? feed : limit;
    const char *cr = memchr(at, '\r', feed - at);
    const char *last = cr && ends_line(cr, records->end) ? cr : feed;
    return last < records->end ? last + 1 : last;
}

static bool parser_failed(Records *records, const char *cause) {
    if (csv_error(&records->parser) == CSV_ENOMEM) cause = "out of memory";
    return fail(records->error, "column %d: %s", records->count + 1, cause);
}

/* Feeding libcsv a line at a time stops it after each record, and counts lines. */
static bool parse_record(Records *records) {
    const size_t most = (size_t)MAX_RECORD_MIB << 20;
    const char *start = records->next.at, *limit = (size_t)(records->end - start) > most ? start + most : records->end;
    while (!records->is_complete && records->next.at < records->end) {
        const char *at = records->next.at, *end = line_end(records, limit);
        if (end > limit)
            return fail(records->error, "a row longer than the limit of %d MiB, or a quote that is never closed",
                        MAX_RECORD_MIB);
        if (csv_parse(&records->parser, at, end - at, add_cell, end_record, records) != (size_t)(end - at))
            return parser_failed(records, "a misplaced quote; put the cell in quotes and double each quote inside it");
        records->next.at = end;
        records->next.line++;
        if (records->failed) return false;
        if (at == start && records->count == 0 && !memchr(at, '"', end - at) && end < records->end) return true;
    }
    if (!records->is_complete && csv_fini(&records->parser, add_cell, end_record, records) != 0)
        return parser_failed(records, "a quote is never closed");
    return !records->failed;
}

bool records_next(Records *records) {
    do {
        records->place = records->next;
        records->count = records->filled = 0;
        records->text.size = records->ends.size = 0;
        records->is_complete = false;
        if (records->next.at == records->end) return true;
        if (!parse_record(records))
            return fail(records->error, "line %" PRId64 ": %s", records->place.line, records->error->message);
    } while (records->filled == 0);
    return true;
}

bool is_missing(Span cell) {
    return cell.size == 0 || (cell.size == 2 && strncasecmp(cell.data, "NA", 2) == 0) ||
           (cell.size == 3 && strncasecmp(cell.data, "NaN", 3) == 0);
}
