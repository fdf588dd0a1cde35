#include "frontend/cli/inspect/inspect.h"
#include "ir/passes.h"
#include "runtime/file.h"

/* Part of a quoted label. */
static void print_label(const char *text, FILE *out) {
    for (; *text; text++) {
        if (*text == '"' || *text == '\\') fputc('\\', out);
        if (*text == '&') fputs("&amp;", out);
        else fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    }
}

/* A variable that a run replaces is drawn twice, before and after, so that the drawing has no cycle. */
static char version_of(const Access *access) {
    return access->tensor->storage == STORAGE_VARIABLE && !access_stores(access) && !access->after.count ? 'v' : 't';
}

static void print_tensor(const Graph *graph, const Tensor *tensor, char version, FILE *out) {
    bool named = tensor->storage == STORAGE_VARIABLE || tensor->storage == STORAGE_OUTPUT;
    fprintf(out, "  %c%d [shape=box, fillcolor=\"%s\", label=\"", version, tensor->id, named ? "#fde9c8" : "#eeeeee");
    if (tensor->storage == STORAGE_VARIABLE) print_label(graph->program->variables.items[tensor->number].name, out);
    else if (tensor->storage == STORAGE_OUTPUT) print_label(graph->outputs.items[tensor->number].name, out);
    else if (tensor->storage == STORAGE_VERDICT) fputs("accepted", out);
    else fprintf(out, "t%d", tensor->id);
    char shape[SHAPE_TEXT];
    fprintf(out, "%s\\n%s\"];\n", tensor->storage == STORAGE_VARIABLE && version == 't' ? " (new)" : "",
            shape_text(&tensor->shape, shape));
}

static void print_tensors(const Schedule *schedule, FILE *out) {
    EACH (tensor, schedule->tensors) {
        bool before = false, after = false;
        EACH (access, (*tensor)->accesses) *(version_of(*access) == 'v' ? &before : &after) = true;
        if (before) print_tensor(schedule->graph, *tensor, 'v', out);
        if (after) print_tensor(schedule->graph, *tensor, 't', out);
    }
}

/* The kernel's operations in the script's terms, one a line. */
static void print_operations(const Kernel *kernel, FILE *out) {
    char text[ORIGIN_TEXT];
    EACH (origin, kernel->origins) {
        print_label(origin_text(origin, text), out);
        fputs("\\l", out);
    }
}

static void print_kernel(Arena *arena, const Kernel *kernel, int stage, FILE *out) {
    char loops[SHAPE_TEXT];
    fprintf(out, "  subgraph cluster_%d {\n    label=\"k%d, stage %d: ", kernel->id, kernel->id, stage);
    print_label(kernel_title(arena, kernel), out);
    fprintf(out, "\";\n    k%d [shape=plain, style=\"\", label=\"loops %s\\l", kernel->id,
            shape_text(&kernel->loops, loops));
    print_operations(kernel, out);
    fputs("\"];\n  }\n", out);
    EACH (access, kernel->accesses) {
        int tensor = (*access)->tensor->id;
        if (access_stores(*access)) fprintf(out, "  k%d -> t%d [ltail=cluster_%d];\n", kernel->id, tensor, kernel->id);
        else fprintf(out, "  %c%d -> k%d [lhead=cluster_%d];\n", version_of(*access), tensor, kernel->id, kernel->id);
    }
}

bool write_dot(const Schedule *schedule, const char *path, Error *error) {
    nnc_new_file file;
    if (!nnc_file_create(&file, path, error->message)) return false;
    FILE *out = file.stream;
    fputs("strict digraph {\n"
          "  graph [compound=true, fontname=\"sans-serif\", fontsize=11, labeljust=l, style=\"rounded,filled\",\n"
          "         fillcolor=\"#dfeaf6\", color=\"#2a6fb0\", nodesep=0.2, ranksep=0.35];\n"
          "  node [fontname=\"sans-serif\", fontsize=10, style=filled, color=\"#999999\", height=0.3];\n"
          "  edge [color=\"#777777\", arrowsize=0.6];\n",
          out);
    print_tensors(schedule, out);
    Arena arena = {0};
    EACH (stage, schedule->stages)
        EACH (job, stage->jobs)
            EACH (kernel, job->kernels) print_kernel(&arena, *kernel, (int)(stage - schedule->stages.items), out);
    arena_free(&arena);
    fputs("}\n", out);
    return nnc_file_commit(&file, error->message);
}
