#include "frontend/data/csv_header.h"

#include "frontend/data/scanner.h"

#include <inttypes.h>
#include <string.h>

enum { HEADER_SEARCH_RECORDS = 40, LISTED_COLUMNS = 12 };

int csv_window_of(const Field *field, const DataOptions *options) {
    return field->shape.rank > 0 && field->shape.dims[0] == options->window ? options->window : 1;
}

static int line_width(const Field *field, const DataOptions *options) {
    return (int)(shape_elements(&field->shape) / csv_window_of(field, options));
}

static const FieldColumns *listed_columns(const DataOptions *options, const Field *field) {
    for (int i = 0; i < options->column_count; i++)
        if (strcmp(options->columns[i].field, field->name) == 0) return &options->columns[i];
    return NULL;
}

/* data.columns for a field, or else its own name. */
static FieldColumns columns_of(const DataOptions *options, const Field *field) {
    const FieldColumns *listed = listed_columns(options, field);
    return listed ? *listed : (FieldColumns){field->name, &field->name, 1};
}

/* ---- Which record is the header, and what separates its cells ---- */

/* The evidence for one reading of one record, the weightiest first. */
typedef struct {
    int known_names;
    bool tops_numbers; /* it is the last record of words above one with numbers, and as wide */
    bool is_split;
    RecordPlace place;
} Candidate;

static bool is_better(const Candidate *a, const Candidate *b) {
    if (a->known_names != b->known_names) return a->known_names > b->known_names;
    if (a->is_split != b->is_split) return a->is_split;
    return a->tops_numbers && !b->tops_numbers;
}

static int count_numbers(const Records *records) {
    int count = 0;
    for (int i = 0; i < records->count; i++) {
        Span cell = records_cell(records, i);
        Number number;
        count += cell.size && parse_number(cell, &number) == cell.size;
    }
    return count;
}

/* Counts each name once, so that a row that repeats a word does not outvote the header. */
static int count_known(Arena *arena, const Records *records, Names *known, int64_t *seen_on) {
    int count = 0;
    for (int i = 0; i < records->count; i++) {
        int name = names_find(arena, known, records_cell(records, i));
        if (name < 0 || seen_on[name] == records->place.line) continue;
        seen_on[name] = records->place.line;
        count++;
    }
    return count;
}

static int collect_known_names(Arena *arena, const DataRequest *request, Names *known) {
    LIST(const char *) all = {0};
    for (int f = 0; f < request->field_count; f++) {
        FieldColumns columns = columns_of(&request->options, &request->fields[f]);
        for (int i = 0; i < columns.count; i++) PUSH(arena, all, columns.names[i]);
    }
    for (int k = 0; k < request->keep_count; k++) PUSH(arena, all, request->keep[k]);
    Table added = {0};
    int count = 0;
    EACH (name, all) {
        int *number = table_at(arena, &added, *name, strlen(*name));
        if (*number < 0) names_add(arena, known, as_span(*name), *number = count++);
    }
    return count;
}

/* `width` is how many numbers a line of data should hold, which tells data from notes above the header. */
static void weigh_records(const DataRequest *request, Records *records, int width, Candidate *best) {
    Arena arena = {0};
    Names known = {0};
    int64_t *seen_on = NEW(&arena, int64_t, collect_known_names(&arena, request, &known));
    Candidate above = {0};
    int above_count = 0;
    for (int i = 0; i < HEADER_SEARCH_RECORDS && records_next(records) && records->count; i++) {
        int numbers = count_numbers(records);
        above.tops_numbers = numbers > 0 && records->count == above_count;
        if (is_better(&above, best)) *best = above;
        if (i > 0 && numbers >= width && numbers > 1 && above.tops_numbers) break;

        above = (Candidate){count_known(&arena, records, &known, seen_on), false, records->filled > 1, records->place};
        above_count = numbers < records->filled && records->filled >= width ? records->count : 0;
        if (!best->place.at || is_better(&above, best)) *best = above;
        if (numbers == records->filled && numbers >= width && numbers > 1) break;
    }
    arena_free(&arena);
}

static RecordPlace find_header(const Source *source, Span text) {
    const DataRequest *request = &source->dataset->request;
    int width = 1;
    for (int i = 0; i < source->fields.count; i++) {
        const Field *field = source_field(source, i);
        int own = line_width(field, &request->options);
        if (!listed_columns(&request->options, field) && own > width) width = own;
    }
    /* Commas go last, since the other separators rarely turn up inside a cell. */
    Candidate best = {0};
    for (const char *separator = "\t;,"; *separator; separator++) {
        Records records;
        Error ignored;
        records_open(&records, (RecordPlace){text.data, 1, *separator}, text.data + text.size, false, &ignored);
        weigh_records(request, &records, width, &best);
        records_close(&records);
    }
    if (!best.place.at) return (RecordPlace){text.data, 1, ','};
    if (!best.is_split) best.place.separator = ',';
    return best.place;
}

static bool copy_names(Arena *arena, Records *records, CsvHeader *header, Error *error) {
    if (!records_next(records)) return false;
    if (records->count == 0) return fail(error, "the file is empty");
    for (int i = 0; i < records->count; i++) {
        Span cell = records_cell(records, i);
        PUSH(arena, header->names, (Span){arena_copy(arena, cell.data, cell.size), cell.size});
        if (cell.size) header->named = i + 1;
    }
    header->body = records->next;
    return true;
}

/* ---- Which columns go to which field ---- */

typedef struct {
    Arena *arena;
    const Source *source;
    const DataOptions *options;
    CsvHeader *header;
    Names names;
    bool *is_taken, *is_kept;
} Matcher;

static bool append_columns(const CsvHeader *header, const IntList *columns, Error *error) {
    char shown[EXCERPT_BYTES];
    for (int i = 0; i < columns->count && i < LISTED_COLUMNS; i++)
        fail(error, "%s%s '%s'", error->message, i ? "," : "", excerpt(header->names.items[columns->items[i]], shown));
    return fail(error, "%s%s", error->message, columns->count > LISTED_COLUMNS ? " and more" : "");
}

static bool report_no_column(const Matcher *matcher, const char *name, const char *purpose, Error *error) {
    const CsvHeader *header = matcher->header;
    IntList all = {0};
    bool is_readable = true;
    for (int i = 0; i < header->named; i++) {
        PUSH(matcher->arena, all, i);
        is_readable &= is_utf8(header->names.items[i]);
    }
    fail(error, "no column '%s' for %s; the header has", name, purpose);
    append_columns(header, &all, error);
    return fail(error, "%s%s", error->message,
                is_readable ? "" : "; the file is not in the UTF-8 encoding: save it as UTF-8");
}

static bool find_column(Matcher *matcher, const char *name, int *column, Error *error) {
    *column = names_find(matcher->arena, &matcher->names, as_span(name));
    return *column != NAME_AMBIGUOUS || fail(error, "more than one column is named '%s'; rename the others", name);
}

/* Marks the columns of every field, read here or not, so that none of them is left over for an input. */
static void mark_taken(Matcher *matcher) {
    const DataRequest *request = &matcher->source->dataset->request;
    for (const Field *field = request->fields; field < request->fields + request->field_count; field++) {
        if (!field->is_target && !listed_columns(matcher->options, field) && line_width(field, matcher->options) > 1)
            continue;
        FieldColumns columns = columns_of(matcher->options, field);
        for (int i = 0; i < columns.count; i++) {
            int column = names_find(matcher->arena, &matcher->names, as_span(columns.names[i]));
            if (column >= 0) matcher->is_taken[column] = true;
        }
    }
}

/* Leaves `columns` empty for a field that may take the columns left over. */
static bool match_named(Matcher *matcher, const Field *field, IntList *columns, Error *error) {
    bool is_listed = listed_columns(matcher->options, field);
    bool may_take_rest = !is_listed && (!field->is_target || matcher->source->is_for_one_field);
    FieldColumns wanted = columns_of(matcher->options, field);
    int width = line_width(field, matcher->options);
    if (wanted.count != width)
        return may_take_rest || fail(error, "field '%s' takes %d columns, but data.columns names %d for it",
                                     field->name, width, is_listed ? wanted.count : 0);
    for (int i = 0; i < wanted.count; i++) {
        int column;
        if (!find_column(matcher, wanted.names[i], &column, error)) return false;
        if (column >= 0) PUSH(matcher->arena, *columns, column);
        else if (!may_take_rest)
            return report_no_column(matcher, wanted.names[i], arena_format(matcher->arena, "field '%s'", field->name),
                                    error);
    }
    return true;
}

static IntList columns_left(const Matcher *matcher, bool with_kept) {
    IntList left = {0};
    for (int i = 0; i < matcher->header->named; i++)
        if (matcher->header->names.items[i].size && !matcher->is_taken[i] && (with_kept || !matcher->is_kept[i]))
            PUSH(matcher->arena, left, i);
    return left;
}

static bool is_all_numbers(const CsvHeader *header) {
    Number number;
    EACH (name, header->names)
        if (parse_number(*name, &number) != name->size) return false;
    return true;
}

static bool match_rest(Matcher *matcher, const Field *field, IntList *columns, Error *error) {
    if (is_all_numbers(matcher->header))
        return fail(error,
                    "expected the names of the columns, found only numbers; add a header line, or if this is one, "
                    "list its names in data.columns");
    int width = line_width(field, matcher->options);
    *columns = columns_left(matcher, true);
    if (columns->count > width) *columns = columns_left(matcher, false);
    if (columns->count == width) return true;
    fail(error, "field '%s' takes %d column%s, but %d are left for it%s", field->name, width, width == 1 ? "" : "s",
         columns->count, columns->count ? ":" : "");
    append_columns(matcher->header, columns, error);
    return fail(error, "%s; list its columns in data.columns", error->message);
}

static bool match_columns(Matcher *matcher, Error *error) {
    const Source *source = matcher->source;
    const DataRequest *request = &source->dataset->request;
    CsvHeader *header = matcher->header;
    for (int k = 0; k < request->keep_count; k++) {
        if (!find_column(matcher, request->keep[k], &header->kept[k], error)) return false;
        if (header->kept[k] >= 0) matcher->is_kept[header->kept[k]] = true;
        else if (!source->is_for_one_field) return report_no_column(matcher, request->keep[k], "--keep", error);
    }
    mark_taken(matcher);
    int left = -1;
    for (int i = 0; i < source->fields.count; i++) {
        if (!match_named(matcher, source_field(source, i), &header->columns[i], error)) return false;
        if (header->columns[i].count) continue;
        if (left >= 0)
            return fail(error, "neither '%s' nor '%s' has a column of its name; list their columns in data.columns",
                        source_field(source, left)->name, source_field(source, i)->name);
        left = i;
    }
    return left < 0 || match_rest(matcher, source_field(source, left), &header->columns[left], error);
}

bool csv_read_header(Arena *arena, const Source *source, Span text, CsvHeader *header, Error *error) {
    const DataRequest *request = &source->dataset->request;
    *header =
        (CsvHeader){.columns = NEW(arena, IntList, source->fields.count), .kept = NEW(arena, int, request->keep_count)};
    Records records;
    records_open(&records, find_header(source, text), text.data + text.size, true, error);
    bool ok = copy_names(arena, &records, header, error);
    int64_t line = records.place.line;
    records_close(&records);
    if (!ok) return false;

    Matcher matcher = {.arena = arena,
                       .source = source,
                       .options = &request->options,
                       .header = header,
                       .is_taken = NEW(arena, bool, header->named),
                       .is_kept = NEW(arena, bool, header->named)};
    for (int i = 0; i < header->named; i++)
        if (header->names.items[i].size) names_add(arena, &matcher.names, header->names.items[i], i);
    return match_columns(&matcher, error) || fail(error, "line %" PRId64 ": %s", line, error->message);
}
