#include "frontend/data/reader.h"

#include <stdarg.h>
#include <string.h>

void source_warn(const Source *source, const char *format, ...) {
    Error text;
    va_list args;
    va_start(args, format);
    vsnprintf(text.message, sizeof text.message, format, args);
    va_end(args);
    Arena *arena = &source->dataset->arena;
    PUSH(arena, source->dataset->warnings, arena_format(arena, "%s: %s", source->path, text.message));
}

bool source_drop_line(const Source *source, int64_t line, char flag, Error *error) {
    Buffer *dropped = &source->dataset->dropped;
    if ((size_t)line >= dropped->size) {
        size_t more = line + 1 - dropped->size;
        char *fresh = buffer_extend(dropped, more, error);
        if (!fresh) return false;
        memset(fresh, 0, more);
    }
    dropped->data[line] = (char)(dropped->data[line] | flag);
    return true;
}

bool source_take_array(const Source *source, const Array *array, Error *error) {
    if (source->fields.count > 1)
        return fail(error,
                    "the file holds one array, but fields '%s' and '%s' both need one; give each its own file, "
                    "as in --data %s=FILE",
                    source_field(source, 0)->name, source_field(source, 1)->name, source_field(source, 1)->name);
    source_data(source, 0)->lines = *array;
    return array_check(array, source_field(source, 0), error);
}

bool source_find_pair(const Source *source, const char *format, int *input, int *target, Error *error) {
    *input = *target = -1;
    for (int i = 0; i < source->fields.count; i++) {
        const Field *field = source_field(source, i);
        int *place = field->is_target ? target : input;
        if (*place >= 0)
            return fail(error, "%s holds one input and one target, but '%s' and '%s' are both %s", format,
                        source_field(source, *place)->name, field->name, field->is_target ? "targets" : "inputs");
        *place = i;
    }
    return true;
}
