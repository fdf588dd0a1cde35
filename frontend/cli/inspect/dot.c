#include "frontend/cli/inspect/inspect.h"
#include "ir/passes.h"
#include "runtime/os/file.h"

#include <string.h>

/* Part of a quoted label. */
static void print_label(const char *text, FILE *out) {
    for (; *text; text++) {
        if (*text == '"' || *text == '\\') fputc('\\', out);
        if (*text == '&') fputs("&amp;", out);
        else fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
    }
}

static const Variable *variable_of(const Graph *graph, const Tensor *tensor) {
    return tensor->storage == STORAGE_VARIABLE ? &graph->program->variables.items[tensor->number] : NULL;
}

/* An edge for each moment, setting and counter would bury the network. */
static bool is_bookkeeping(const Variable *variable) { return variable && variable->role >= ROLE_OPTIMIZER; }

static void print_tensor(const Graph *graph, const Tensor *tensor, FILE *out) {
    const Variable *variable = variable_of(graph, tensor);
    bool read = false, named = variable || tensor->storage == STORAGE_OUTPUT;
    EACH (access, tensor->accesses) read |= !access_stores(*access);
    if (!tensor->accesses.count || is_bookkeeping(variable) || (variable && !read)) return;
    fprintf(out, "  t%d [shape=box, fillcolor=\"%s\", label=\"", tensor->id, named ? "#fde9c8" : "#eeeeee");
    if (named) print_label(variable ? variable->name : graph->outputs.items[tensor->number].name, out);
    else if (tensor->storage == STORAGE_VERDICT) fputs("accepted", out);
    else fputs(dtype_name(tensor->dtype), out);
    char shape[SHAPE_TEXT];
    fprintf(out, " %s\"];\n", shape_text(&tensor->shape, shape));
}

/* The kernel's operations in the script's terms, and then what it assigns, one a line. */
static void print_operations(const Graph *graph, const Kernel *kernel, FILE *out) {
    char text[ORIGIN_TEXT];
    EACH (origin, kernel->origins) {
        Origin brief = *origin;
        if (brief.file) brief.file = basename(brief.file);
        print_label(origin_text(&brief, text), out);
        fputs("\\l", out);
    }
    EACH (access, kernel->accesses) {
        const Variable *variable = variable_of(graph, (*access)->tensor);
        if (!variable || !access_stores(*access) || is_bookkeeping(variable)) continue;
        fputs("updates ", out);
        print_label(variable->name, out);
        fputs("\\l", out);
    }
}

static void print_edges(const Graph *graph, const Kernel *kernel, FILE *out) {
    EACH (access, kernel->accesses) {
        const Variable *variable = variable_of(graph, (*access)->tensor);
        int tensor = (*access)->tensor->id, id = kernel->id;
        if (is_bookkeeping(variable)) continue;
        if (!access_stores(*access)) fprintf(out, "  t%d -> k%d [lhead=cluster_%d];\n", tensor, id, id);
        else if (!variable) fprintf(out, "  k%d -> t%d [ltail=cluster_%d];\n", id, tensor, id);
    }
}

static void print_kernel(Arena *arena, const Graph *graph, const Kernel *kernel, int stage, FILE *out) {
    char loops[SHAPE_TEXT];
    fprintf(out, "  subgraph cluster_%d {\n    label=\"", kernel->id);
    print_label(kernel_title(arena, kernel), out);
    fprintf(out, "\";\n    k%d [shape=plain, style=\"\", label=\"stage %d, loops %s\\l", kernel->id, stage,
            shape_text(&kernel->loops, loops));
    print_operations(graph, kernel, out);
    fputs("\"];\n  }\n", out);
    print_edges(graph, kernel, out);
}

bool write_dot(const Schedule *schedule, const char *path, Error *error) {
    nnc_new_file file;
    if (!nnc_file_create(&file, path, error->message)) return false;
    FILE *out = file.stream;
    fputs("strict digraph {\n"
          "  graph [compound=true, newrank=true, fontname=\"sans-serif\", fontsize=11, labeljust=l, "
          "style=\"rounded,filled\",\n"
          "         fillcolor=\"#dfeaf6\", color=\"#2a6fb0\", nodesep=0.2, ranksep=0.35];\n"
          "  node [fontname=\"sans-serif\", fontsize=10, style=filled, color=\"#999999\", height=0.3];\n"
          "  edge [color=\"#777777\", arrowsize=0.6];\n",
          out);
    EACH (tensor, schedule->tensors) print_tensor(schedule->graph, *tensor, out);
    Arena arena = {0};
    int stage = 0;
    EACH (child, schedule->root->children) {
        if ((*child)->kernel) continue;
        KernelList kernels = tree_kernels(&arena, *child);
        stage++;
        EACH (kernel, kernels) print_kernel(&arena, schedule->graph, *kernel, stage, out);
    }
    arena_free(&arena);
    fputs("}\n", out);
    return nnc_file_commit(&file, error->message);
}
