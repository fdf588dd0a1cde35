/* A schedule as text. */
#include "codegen/schedule/tree/schedule.h"

#include <string.h>

enum { MAX_TITLE_OPERATIONS = 6 };

static const char *kind_name(const Kernel *kernel) {
    if (kernel->kind == KERNEL_EXCHANGE) return "exchange";
    if (kernel->kind == KERNEL_REDUCE) return op_name(kernel->reducer);
    if (kernel->kind != KERNEL_MAP) return kernel->kind == KERNEL_SCATTER ? "scatter" : "first";
    return kernel->terms.count == 1 && kernel->terms.items[0].kind == TERM_LOAD ? "copy" : "map";
}

static bool named_before(const Kernel *kernel, const Origin *origin) {
    for (const Origin *other = kernel->origins.items; other < origin; other++)
        if (other->backward == origin->backward && strcmp(other->operation, origin->operation) == 0) return true;
    return false;
}

const char *kernel_title(Arena *arena, const Kernel *kernel) {
    const char *title = kind_name(kernel);
    int named = 0;
    EACH (origin, kernel->origins) {
        if (named_before(kernel, origin)) continue;
        if (named == MAX_TITLE_OPERATIONS) return arena_format(arena, "%s+...", title);
        title =
            arena_format(arena, "%s%c%s%s", title, named++ ? '+' : ' ', origin->operation, origin->backward ? "'" : "");
    }
    return title;
}

static void print_tensor(const Schedule *schedule, const Tensor *tensor, FILE *out) {
    const Graph *graph = schedule->graph;
    char shape[SHAPE_TEXT];
    if (tensor->storage == STORAGE_VARIABLE) fprintf(out, " %s", graph->program->variables.items[tensor->number].name);
    else if (tensor->storage == STORAGE_OUTPUT) fprintf(out, " %s", graph->outputs.items[tensor->number].name);
    else if (tensor->storage == STORAGE_VERDICT) fputs(" accepted", out);
    else fprintf(out, " %c%d", tensor->storage == STORAGE_SCRATCH ? '$' : '%', tensor->id);
    if (tensor->storage <= STORAGE_EXCHANGED && tensor->shape.rank) fputs(shape_text(&tensor->shape, shape), out);
}

static void print_accesses(const Schedule *schedule, const Kernel *kernel, bool stores, FILE *out) {
    EACH (access, kernel->accesses) {
        bool listed = access_stores(*access) != stores;
        for (Access **other = kernel->accesses.items; other < access; other++)
            listed |= (*other)->tensor == (*access)->tensor && access_stores(*other) == stores;
        if (!listed) print_tensor(schedule, (*access)->tensor, out);
    }
}

static void print_kernel(const Schedule *schedule, const Kernel *kernel, FILE *out) {
    fprintf(out, "    %s [", kernel_title(schedule->arena, kernel));
    for (int a = 0; a < kernel->loops.rank; a++) {
        fprintf(out, "%s%d", a == kernel->rank ? "; " : a ? ", " : "", kernel->loops.dims[a]);
        if (a == kernel->tile_axis) fprintf(out, "/%d", kernel->tile);
        fputs(a == kernel->vector_axis ? "v" : a == kernel->row_axis ? "r" : "", out);
    }
    fputs("]\n     ", out);
    print_accesses(schedule, kernel, true, out);
    fputs(" <-", out);
    print_accesses(schedule, kernel, false, out);
    fputc('\n', out);
}

static void print_exchange(const Schedule *schedule, const Kernel *exchange, FILE *out) {
    fprintf(out, "exchange of %llu floats\n ", (unsigned long long)exchange_floats(exchange));
    print_accesses(schedule, exchange, true, out);
    fputc('\n', out);
}

void schedule_print(const Schedule *schedule, FILE *out) {
    fprintf(out, "%s at %d rows: %d kernels in %d stages, %llu bytes of temporaries, %llu of scratch\n",
            schedule->graph->entry, schedule->graph->rows, schedule->kernels.count, schedule->stages.count,
            (unsigned long long)schedule->temporary_bytes, (unsigned long long)schedule->scratch_bytes);
    EACH (stage, schedule->stages) {
        if (stage->exchange) print_exchange(schedule, stage->exchange, out);
        fprintf(out, "stage %d\n", (int)(stage - schedule->stages.items) + 1);
        EACH (job, stage->jobs) {
            fprintf(out, "  job of %d tile%s\n", job->tiles, job->tiles == 1 ? "" : "s");
            EACH (kernel, job->kernels) print_kernel(schedule, *kernel, out);
        }
    }
}
