/* Finds each field's file, and each file's format. */
#include "frontend/data/reader.h"
#include "frontend/data/words.h"

#include <string.h>

typedef struct {
    const char *extension;
    bool (*read)(const Source *source, Error *error);
    bool is_parsed; /* nothing points into the file afterwards */
} Format;

static const Format FORMATS[] = {
    {"safetensors", read_safetensors, false},
    {"npy", read_npy, false},
    {"idx", read_idx, false},
    {"csv", read_csv, true},
    {"tsv", read_csv, true},
    {"data", read_fann_data, true},
    {"train", read_fann_data, true},
    {"test", read_fann_data, true},
    {"txt", read_text, false},
};

/* The usual extension of what the first bytes announce. */
static const char *announced_extension(Span bytes) {
    enum { SAFETENSORS_LENGTH_BYTES = 8 };
    if (span_starts_with(bytes, "\x93NUMPY")) return "npy";
    if (bytes.size > SAFETENSORS_LENGTH_BYTES && memcmp(bytes.data + 4, "\0\0\0\0{", 5) == 0) return "safetensors";
    if (bytes.size > 2 && bytes.data[0] == 0 && bytes.data[1] == 0) return "idx";
    return NULL;
}

static const Format *format_named(const char *extension) {
    for (size_t i = 0; extension && i < sizeof FORMATS / sizeof *FORMATS; i++)
        if (strcmp(FORMATS[i].extension, extension) == 0) return &FORMATS[i];
    return NULL;
}

static const Format *find_format(const Source *source, Error *error) {
    if (source->bytes.size == 0) return fail(error, "the file is empty"), NULL;
    if (span_starts_with(source->bytes, "PK\3\4"))
        return fail(error, "the file is a zip archive, as xlsx and npz files are; save a table as CSV, and each array "
                           "with numpy.save"),
               NULL;
    char extension[EXTENSION_BYTES];
    if (strcmp(path_extension(source->path, extension), "gz") == 0) {
        char *stem = arena_format(&source->dataset->arena, "%.*s", (int)strlen(source->path) - 3, source->path);
        path_extension(stem, extension);
    }
    const Format *format = format_named(extension);
    if (!format) format = format_named(announced_extension(source->bytes));
    if (!format && !*extension) format = format_named("csv"); /* a pipe, most likely */
    if (!format)
        fail(error,
             "unknown format; expected safetensors, npy, IDX, .csv, .tsv, .txt, or FANN's .data, .train or .test");
    return format;
}

static bool read_file(Source *source, Error *error) {
    Dataset *dataset = source->dataset;
    PUSH(&dataset->arena, dataset->files, (Contents){0});
    Contents *contents = &dataset->files.items[dataset->files.count - 1];
    if (!contents_open(contents, source->path, error)) return false;
    source->bytes = contents->bytes;
    source->view = contents->view.mapped ? &contents->view : NULL;

    const Format *format = find_format(source, error);
    if (!format || !format->read(source, error)) return fail(error, "%s: %s", source->path, error->message);
    if (format->is_parsed) contents_close(contents);
    return true;
}

static const DataFile *file_of(const DataFiles *files, const char *field) {
    const DataFile *own = NULL, *shared = NULL;
    for (const DataFile *file = files->items; file && file < files->items + files->count; file++) {
        if (!file->field) shared = file;
        else if (strcmp(file->field, field) == 0) own = file;
    }
    return own ? own : shared;
}

static bool is_read(const DataRequest *request, int field) {
    return !(request->skip_targets && request->fields[field].is_target);
}

/* Fields that name one path share a reading of it. */
static bool read_files(Dataset *dataset, Error *error) {
    const DataRequest *request = &dataset->request;
    LIST(Source) sources = {0};
    for (int f = 0; f < request->field_count; f++) {
        if (!is_read(request, f)) continue;
        const char *name = request->fields[f].name;
        const DataFile *file = file_of(&request->files, name);
        if (!file) return fail(error, "no data file for field '%s'; give one with --data %s=FILE", name, name);
        int s = 0;
        while (s < sources.count && strcmp(sources.items[s].path, file->path) != 0) s++;
        if (s == sources.count) PUSH(&dataset->arena, sources, (Source){.dataset = dataset, .path = file->path});
        Source *source = &sources.items[s];
        PUSH(&dataset->arena, source->fields, f);
        source->is_for_one_field = file->field && source->fields.count == 1;
        dataset->fields[f].path = file->path;
    }
    if (sources.count == 0) return fail(error, "the entry has no inputs to read data for");
    EACH (source, sources)
        if (!read_file(source, error)) return false;
    for (int k = 0; k < request->keep_count; k++)
        if (!dataset->kept[k].starts.size)
            return fail(error, "%s: --keep '%s' needs a CSV or TSV file with that column", sources.items[0].path,
                        request->keep[k]);
    return true;
}

Dataset *dataset_open(const DataRequest *request, Error *error) {
    Dataset *dataset = dataset_new(request);
    if (read_files(dataset, error) && dataset_count_rows(dataset, error)) return dataset;
    dataset_close(dataset);
    return NULL;
}
