#include "frontend/data/csv_missing.h"

#include <inttypes.h>
#include <string.h>

/* Another file may hold the column, unless this one gives every field. */
static void warn_of_unknown(const Source *source, const char *column) {
    if (source->fields.count == source->dataset->request.field_count)
        source_warn(source, "data.missing has a rule for '%s', but no one column has that name", column);
}

Gaps gaps_new(Arena *arena, const Source *source, CsvHeader *header) {
    const DataOptions *options = &source->dataset->request.options;
    Gaps gaps = {.source = source, .header = header, .rules = NEW(arena, const MissingRule *, header->named)};
    for (int r = 0; r < options->missing_count; r++) {
        const MissingRule *rule = &options->missing[r];
        for (int column = 0; !rule->column && column < header->named; column++) gaps.rules[column] = rule;
        if (!rule->column) continue;
        int column = names_find(arena, &header->places, as_span(rule->column));
        if (column >= 0) gaps.rules[column] = rule;
        else warn_of_unknown(source, rule->column);
    }
    return gaps;
}

static void count_line(GapLines *lines, int64_t line, int column) {
    if (!lines->count) *lines = (GapLines){.first = line, .column = column};
    lines->count += line != lines->last;
    lines->last = line;
}

/* A label that the loss skips makes up no class. A plain i32 has no ignore_index, but no class is negative. */
static bool fills_with_ignored(const MissingRule *rule, const Field *field) {
    if (!rule || rule->action != MISSING_NUMBER) return false;
    if (field->class_count) return field->has_ignore_index && rule->number == field->ignore_index;
    return field->dtype == DTYPE_I32 && rule->number < 0;
}

static bool apply(const Gaps *gaps, const MissingRule *rule, Gap gap, char *values, Error *error) {
    const Field *field = source_field(gaps->source, gap.field);
    size_t size = dtype_size(field->dtype);
    switch (rule->action) {
    case MISSING_NUMBER:
        if (!field_accepts(field, rule->number, error))
            return fail(error, "the value is missing, and data.missing does not suit field '%s': %s", field->name,
                        error->message);
        store_value(field->dtype, values, gap.element, rule->number);
        return true;
    case MISSING_PREVIOUS:
        if (gap.row == 0) return fail(error, "the value is missing, and no previous row has one");
        values += gap.element * size;
        memcpy(values, values - gaps->header->columns[gap.field].count * size, size);
        return true;
    default: return source_drop_line(gaps->source, gap.row, DROP_SPANNING, error);
    }
}

bool gaps_fill(Gaps *gaps, Gap gap, char *values, Error *error) {
    const DataOptions *options = &gaps->source->dataset->request.options;
    const Field *field = source_field(gaps->source, gap.field);
    int column = gaps->header->columns[gap.field].items[gap.element];
    const MissingRule *rule = gaps->rules[column];
    store_value(field->dtype, values, gap.element, 0);
    if (!options->missing_count)
        return fail(error, "the value is missing; set data.missing to a number, \"previous\" or \"drop\"");

    bool is_dropped = rule && rule->action == MISSING_DROP;
    if (field->is_target && field->dtype != DTYPE_F32 && !is_dropped && !fills_with_ignored(rule, field)) {
        count_line(&gaps->unlabelled, gap.line, column);
        bool takes_window = csv_window_of(field, options) > 1;
        return source_drop_line(gaps->source, gap.row, takes_window ? DROP_SPANNING : DROP_LABELLED, error);
    }
    if (!rule) return fail(error, "the value is missing, and data.missing has no rule for this column");
    if (field->is_target && field->dtype == DTYPE_F32 && !is_dropped && !rule->column)
        count_line(&gaps->filled_targets, gap.line, column);
    return apply(gaps, rule, gap, values, error);
}

static void warn_of(const Gaps *gaps, const GapLines *lines, const char *consequence) {
    char name[EXCERPT_BYTES];
    if (lines->count)
        source_warn(gaps->source, "the target '%s' is missing on %" PRId64 " line%s, from line %" PRId64 ": %s",
                    excerpt(gaps->header->names.items[lines->column], name), lines->count, lines->count > 1 ? "s" : "",
                    lines->first, consequence);
}

void gaps_warn(const Gaps *gaps) {
    warn_of(gaps, &gaps->unlabelled, "a row without its label is dropped");
    warn_of(gaps, &gaps->filled_targets,
            "data.missing filled it in; to drop such rows, give each column a rule, and this one \"drop\"");
}
