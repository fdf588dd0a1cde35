/* Which columns of a table go to which field. */
#include "frontend/data/csv_header.h"

#include "frontend/data/scanner.h"

#include <string.h>

enum { LISTED_COLUMNS = 12 };

int csv_window_of(const Field *field, const DataOptions *options) {
    return field->shape.rank > 0 && field->shape.dims[0] == options->window ? options->window : 1;
}

int csv_line_width(const Field *field, const DataOptions *options) {
    return (int)(shape_elements(&field->shape) / csv_window_of(field, options));
}

const FieldColumns *csv_listed_columns(const DataOptions *options, const Field *field) {
    for (int i = 0; i < options->column_count; i++)
        if (strcmp(options->columns[i].field, field->name) == 0) return &options->columns[i];
    return NULL;
}

FieldColumns csv_columns_of(const DataOptions *options, const Field *field) {
    const FieldColumns *listed = csv_listed_columns(options, field);
    return listed ? *listed : (FieldColumns){field->name, &field->name, 1};
}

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
        if (!field->is_target && !csv_listed_columns(matcher->options, field) &&
            csv_line_width(field, matcher->options) > 1)
            continue;
        FieldColumns columns = csv_columns_of(matcher->options, field);
        for (int i = 0; i < columns.count; i++) {
            int column = names_find(matcher->arena, &matcher->names, as_span(columns.names[i]));
            if (column >= 0) matcher->is_taken[column] = true;
        }
    }
}

/* Leaves `columns` empty for a field that may take the columns left over. */
static bool match_named(Matcher *matcher, const Field *field, IntList *columns, Error *error) {
    bool is_listed = csv_listed_columns(matcher->options, field);
    bool may_take_rest = !is_listed && (!field->is_target || matcher->source->is_for_one_field);
    FieldColumns wanted = csv_columns_of(matcher->options, field);
    int width = csv_line_width(field, matcher->options);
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
    int width = csv_line_width(field, matcher->options);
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
    if (left < 0) return true;
    if (!match_rest(matcher, source_field(source, left), &header->columns[left], error)) return false;
    Arena *lasting = &source->dataset->arena;
    EACH (column, header->columns[left]) {
        Span name = header->names.items[*column];
        PUSH(lasting, source_data(source, left)->unlisted,
             (Span){arena_copy(lasting, name.data, name.size), name.size});
    }
    return true;
}

bool csv_match_columns(Arena *arena, const Source *source, CsvHeader *header, Error *error) {
    const DataRequest *request = &source->dataset->request;
    header->columns = NEW(arena, IntList, source->fields.count);
    header->kept = NEW(arena, int, request->keep_count);
    Matcher matcher = {.arena = arena,
                       .source = source,
                       .options = &request->options,
                       .header = header,
                       .is_taken = NEW(arena, bool, header->named),
                       .is_kept = NEW(arena, bool, header->named)};
    for (int i = 0; i < header->named; i++)
        if (header->names.items[i].size) names_add(arena, &matcher.names, header->names.items[i], i);
    return match_columns(&matcher, error);
}
