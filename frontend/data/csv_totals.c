#include "frontend/data/csv_totals.h"

#include "frontend/data/scanner.h"

#include <inttypes.h>
#include <math.h>

/* A label allows for figures that were rounded when they were shown. Without one, chance must be ruled out. */
static const double LABELLED_TOLERANCE = 1e-2, UNLABELLED_TOLERANCE = 1e-6;
enum { LEAST_UNLABELLED_COLUMNS = 2, LEAST_UNLABELLED_TERMS = 3, LEAST_TERMS = 2 };
/* A word that begins more rows than this is a category. */
enum { MOST_DOUBTED = 2 };

typedef enum { LABEL_NONE, LABEL_TOTAL, LABEL_AVERAGE } Label;

Totals totals_new(Arena *arena, const Source *source, const CsvHeader *header) {
    return (Totals){.source = source, .columns = NEW(arena, ColumnSums, header->named), .column_count = header->named};
}

static bool is_class(const Source *source, const char *word) {
    const DataRequest *request = &source->dataset->request;
    for (const Field *field = request->fields; field < request->fields + request->field_count; field++)
        for (int c = 0; field->class_names && c < field->class_count; c++)
            if (span_equals_in_any_case(as_span(field->class_names[c]), word)) return true;
    return false;
}

static Label label_of(const Totals *totals, const Records *records) {
    static const struct {
        const char *word;
        Label label;
    } WORDS[] = {{"total", LABEL_TOTAL},    {"totals", LABEL_TOTAL}, {"grand total", LABEL_TOTAL},
                 {"subtotal", LABEL_TOTAL}, {"sum", LABEL_TOTAL},    {"average", LABEL_AVERAGE},
                 {"mean", LABEL_AVERAGE}};
    Span cell = {0};
    for (int i = 0; !cell.size; i++) cell = records_cell(records, i);
    cell.size -= cell.data[cell.size - 1] == ':';
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
        if (span_equals_in_any_case(cell, WORDS[i].word))
            return is_class(totals->source, WORDS[i].word) ? LABEL_NONE : WORDS[i].label;
    return LABEL_NONE;
}

static bool sums_up(const ColumnSums *sums, double value, Label label) {
    double margin = fabs(value) * (label ? LABELLED_TOLERANCE : UNLABELLED_TOLERANCE);
    if (label == LABEL_AVERAGE) return fabs(value - sums->all / (double)sums->count) <= margin;
    return fabs(value - sums->all) <= margin || fabs(value - sums->section) <= margin;
}

/* No number of the record may speak against it. */
static bool is_borne_out(const Totals *totals, const Records *records, Label label) {
    int witnesses = 0;
    for (int column = 0; column < totals->column_count && column < records->count; column++) {
        const ColumnSums *sums = &totals->columns[column];
        Span cell = records_cell(records, column);
        Number number;
        if (!sums->count || !cell.size || parse_number(cell, &number) != cell.size) continue;
        if (!sums_up(sums, number.value, label)) return false;
        witnesses += number.value != 0 && sums->nonzero >= (label ? LEAST_TERMS : LEAST_UNLABELLED_TERMS);
    }
    return witnesses >= (label ? 1 : LEAST_UNLABELLED_COLUMNS);
}

static bool has_numbers(const Totals *totals) {
    for (int column = 0; column < totals->column_count; column++)
        if (totals->columns[column].count >= LEAST_TERMS) return true;
    return false;
}

/* The last row of a filtered table has the totals of rows that are gone. */
static bool is_summary(const Totals *totals, const Records *records, Label label) {
    if (!label) return records_is_last(records) && is_borne_out(totals, records, label);
    if (totals->doubted) return false;
    return is_borne_out(totals, records, label) ||
           (label == LABEL_TOTAL && records_is_last(records) && has_numbers(totals));
}

bool totals_skip(Totals *totals, const Records *records) {
    Label label = label_of(totals, records);
    if (!is_summary(totals, records, label)) {
        if (label && !totals->doubted++) totals->first_doubted = records->place.line;
        return false;
    }
    if (!totals->skipped++) totals->first_skipped = records->place.line;
    for (int column = 0; column < totals->column_count; column++) totals->columns[column].section = 0;
    return true;
}

void totals_warn(const Totals *totals) {
    if (totals->skipped)
        source_warn(totals->source, "line %" PRId64 " is a row of totals or averages, and is left out%s",
                    totals->first_skipped, totals->skipped > 1 ? ", as are later ones" : "");
    if (totals->doubted && totals->doubted <= MOST_DOUBTED)
        source_warn(totals->source,
                    "line %" PRId64 " begins like a row of totals, but does not sum up the rows above, and is read as "
                    "data; remove it if it is not",
                    totals->first_doubted);
}
