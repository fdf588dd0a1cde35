/* Finding a program's entries, asking for them, and learning what they give. */
#include "frontend/instance/instance.h"
#include "frontend/support/spelling.h"

#include <string.h>

void request_entry(Arena *arena, TraceRequests *requests, const Entry *entry, int rows) {
    TraceRequest request = {entry->name, entry->batch ? rows : 0};
    EACH (other, *requests)
        if (other->rows == request.rows && strcmp(other->entry, request.entry) == 0) return;
    PUSH(arena, *requests, request);
}

Results instance_results(Arena *arena, const Instance *instance, const char *entry, int rows) {
    const nnc_plan_entry *planned = instance->build->plan.entries;
    while ((int)planned->rows != rows || strcmp(planned->name, entry) != 0) planned++;
    Results results = {0};
    for (const nnc_plan_output *output = planned->outputs; results.count < (int)planned->output_count; output++) {
        Result result = {.name = instance->build->program.tensors[output->tensor].name,
                         .dtype = (DType)output->type,
                         .shape.rank = output->rank};
        memcpy(result.shape.dims, output->shape, sizeof output->shape);
        PUSH(arena, results, result);
    }
    return results;
}

const Entry *find_entry(const Definition *definition, const char *name, Error *error) {
    const Entry *found = definition_entry(definition, name);
    if (found) return found;
    Spelling spelling = {.typed = name};
    fail(error, "%s has no entry '%s', only", definition->path, name);
    EACH (entry, definition->entries) {
        fail(error, "%s%s %s", error->message, entry == definition->entries.items ? "" : ",", entry->name);
        spelling_offer(&spelling, entry->name);
    }
    spelling_suggest(&spelling, "", error);
    return NULL;
}

bool entry_takes_rows(const Definition *definition, const Entry *entry, int rows, Error *error) {
    Arena arena = {0};
    Program program = {.arena = &arena};
    TraceRequest request = {entry->name, rows};
    bool traced = definition_recall(definition, &request, 1, &(Recollection){0}) ||
                  definition_trace(definition, &request, 1, &program, error);
    arena_free(&arena);
    return traced;
}
