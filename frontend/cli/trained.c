#include "frontend/cli/trained.h"

#include "frontend/data/words.h"
#include "runtime/checkpoint/safetensors.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LISTED_CLASSES = 8 };

/* A pipe can be read only once. */
static json_t *read_record(const char *path) {
    struct stat status;
    nnc_file_view view;
    nnc_safetensors file;
    Error ignored;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !nnc_file_open(&view, path, ignored.message))
        return NULL;
    const char *text = NULL;
    if (nnc_safetensors_parse(&file, view.data, view.size, ignored.message))
        text = nnc_safetensors_metadata(&file, NNC_FIELDS_KEY);
    json_t *record = text ? json_loads(text, 0, NULL) : NULL;
    if (text && !record) warn_user("%s: its record of the columns and classes is damaged, and is ignored", path);
    nnc_safetensors_free(&file);
    nnc_file_close(&view);
    return record;
}

static ColumnNames names_in(Arena *arena, const json_t *list) {
    const char **names = NEW(arena, const char *, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_is_string(json_array_get(list, i))) return (ColumnNames){0};
        names[i] = arena_format(arena, "%s", json_string_value(json_array_get(list, i)));
    }
    return (ColumnNames){names, (int)json_array_size(list)};
}

static const char *classes_text(Arena *arena, ColumnNames classes) {
    const char *text = "";
    char shown[EXCERPT_BYTES];
    for (int c = 0; c < classes.count && c < LISTED_CLASSES; c++)
        text = arena_format(arena, "%s%s'%s'", text, c ? ", " : "", excerpt(as_span(classes.items[c]), shown));
    return arena_format(arena, "%s%s", text, classes.count > LISTED_CLASSES ? " and more" : "");
}

/* The script's classes in the trained order, or NULL if they are other classes. */
static const char *const *in_trained_order(Arena *arena, const Field *field, ColumnNames trained) {
    if (trained.count != field->class_count) return NULL;
    Names places = {0};
    for (int c = 0; c < trained.count; c++) names_add(arena, &places, as_span(trained.items[c]), c);
    const char **ordered = NEW(arena, const char *, trained.count);
    for (int c = 0; c < trained.count; c++) {
        int place = names_find(arena, &places, as_span(field->class_names[c]));
        if (place < 0 || ordered[place]) return NULL;
        ordered[place] = field->class_names[c];
    }
    return ordered;
}

static void recall_classes(Arena *arena, const char *path, Field *field, ColumnNames trained) {
    if (!field->class_names || !trained.count) return;
    const char *const *ordered = in_trained_order(arena, field, trained);
    if (ordered &&
        memcmp((const void *)ordered, (const void *)field->class_names, trained.count * sizeof *ordered) == 0)
        return;
    warn_user("%s was trained with the classes %s for '%s', but the script lists %s; %s", path,
              classes_text(arena, trained), field->name,
              classes_text(arena, (ColumnNames){field->class_names, field->class_count}),
              ordered ? "the trained order holds" : "the script's take their places");
    if (ordered) field->class_names = ordered;
}

static void recall_from(Task *task, const char *path) {
    json_t *record = read_record(path);
    for (Field *field = task->fields; field < task->fields + task->definition->fields.count; field++) {
        const json_t *own = json_object_get(record, field->name);
        ColumnNames columns = names_in(&task->arena, json_object_get(own, "columns"));
        if (columns.count) field->trained_columns = columns;
        recall_classes(&task->arena, path, field, names_in(&task->arena, json_object_get(own, "classes")));
    }
    json_decref(record);
}

void task_recall_fields(Task *task) {
    task->fields = NEW(&task->arena, Field, task->definition->fields.count);
    for (int f = 0; f < task->definition->fields.count; f++) task->fields[f] = task->definition->fields.items[f];
    if (task->options->resume) recall_from(task, task->options->checkpoint);
    else
        EACH (file, task->weights) recall_from(task, file->path);
}

void task_adopt_columns(Task *task, const DataRequest *request, const Dataset *dataset) {
    for (int f = 0; f < request->field_count; f++)
        for (Field *field = task->fields; field < task->fields + task->definition->fields.count; field++)
            if (strcmp(field->name, request->fields[f].name) == 0 && dataset_columns(dataset, f).count)
                field->trained_columns = dataset_columns(dataset, f);
}

/* NULL for none, or for names that are not UTF-8. */
static json_t *list_of(ColumnNames names) {
    json_t *list = names.count ? json_array() : NULL;
    EACH (name, names)
        if (json_array_append_new(list, json_string(*name)) != 0) return json_decref(list), NULL;
    return list;
}

const char *task_fields_text(Task *task) {
    json_t *record = json_object();
    for (const Field *field = task->fields; field < task->fields + task->definition->fields.count; field++) {
        json_t *columns = list_of(field->trained_columns);
        json_t *classes = field->class_names ? list_of((ColumnNames){field->class_names, field->class_count}) : NULL;
        if (columns || classes)
            json_object_set_new(record, field->name, json_pack("{so* so*}", "columns", columns, "classes", classes));
    }
    char *dumped = json_object_size(record) ? json_dumps(record, JSON_COMPACT) : NULL;
    const char *text = dumped ? arena_format(&task->arena, "%s", dumped) : NULL;
    free(dumped);
    json_decref(record);
    return text;
}
