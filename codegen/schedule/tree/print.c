/* A schedule as text. */
#include "codegen/schedule/tree/schedule.h"

#include <string.h>

enum { MAX_TITLE_OPERATIONS = 6 };

static const char *kind_name(const Kernel *kernel) {
    if (kernel->kind == KERNEL_EXCHANGE) return "exchange";
    if (kernel->kind == KERNEL_REDUCE) return op_name(kernel->reducer);
    if (kernel->kind != KERNEL_MAP) return kernel->kind == KERNEL_SCATTER ? "scatter" : "first";
    return kernel_is_copy(kernel) ? "copy" : "map";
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
    else if (tensor->storage == STORAGE_PACKED) fprintf(out, " packed%d", tensor->number);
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

static void print_loops(const Kernel *kernel, FILE *out) {
    for (int a = 0; a < kernel->loops.rank; a++) {
        fprintf(out, "%s%d", a == kernel->rank ? "; " : a ? ", " : "", kernel->loops.dims[a]);
        if (kernel->shrinkage.steps[a]) fputc('~', out);
        EACH (cut, kernel->cuts)
            if (cut->axis == a) fprintf(out, "%c%d", cut->kind == TREE_PARALLEL ? '/' : ':', cut->size);
        fputs(a == kernel->vector_axis ? "v" : a == kernel->row_axis ? "r" : "", out);
        if (is_banded(kernel, a)) fputc('?', out);
    }
}

static void print_kernel(const Schedule *schedule, const Kernel *kernel, int indent, FILE *out) {
    if (kernel->kind == KERNEL_EXCHANGE) {
        fprintf(out, "exchange of %llu floats\n ", (unsigned long long)exchange_floats(kernel));
        print_accesses(schedule, kernel, true, out);
    } else {
        fprintf(out, "%s [", kernel_title(schedule->arena, kernel));
        print_loops(kernel, out);
        fprintf(out, "]\n%*s ", indent, "");
        print_accesses(schedule, kernel, true, out);
        fputs(" <-", out);
        print_accesses(schedule, kernel, false, out);
        if (kernel->fetches.count) fputs(", and fetches", out);
        EACH (fetch, kernel->fetches) print_tensor(schedule, fetch->tensor, out);
    }
    fputc('\n', out);
}

/* Loops of one kind that hold nothing but each other share a line. */
static void print_tree(const Schedule *schedule, const Tree *tree, int indent, FILE *out) {
    static const char *const NAMES[] = {[TREE_SEQUENCE] = "one tile",
                                        [TREE_STEPS] = "steps",
                                        [TREE_PARALLEL] = "parallel",
                                        [TREE_SERIAL] = "serial",
                                        [TREE_REDUCTION] = "reduction"};
    fprintf(out, "%*s", indent, "");
    if (tree->kernel) {
        print_kernel(schedule, tree->kernel, indent, out);
        return;
    }
    fputs(NAMES[tree->kind], out);
    if (tree->kind >= TREE_STEPS) fprintf(out, " %d", tree->extent);
    while (tree->children.count == 1 && tree->children.items[0]->kind == tree->kind) {
        tree = tree->children.items[0];
        fprintf(out, " x %d", tree->extent);
    }
    int turn = tree->kind == TREE_PARALLEL ? tree_first_kernel(tree)->turn : 0;
    if (turn) fprintf(out, ", %d in turn", turn);
    fputc('\n', out);
    EACH (child, tree->children) print_tree(schedule, *child, indent + 2, out);
}

static void print_stages(const Schedule *schedule, const Tree *tree, int indent, int *stages, FILE *out) {
    EACH (item, tree->children) {
        const Tree *child = *item;
        if (child->kernel) {
            print_tree(schedule, child, indent, out);
        } else if (child->kind == TREE_STEPS) {
            fprintf(out, "%*ssteps %d\n", indent, "", child->extent);
            print_stages(schedule, child, indent + 2, stages, out);
        } else {
            fprintf(out, "%*sstage %d\n", indent, "", ++*stages);
            EACH (job, child->children) print_tree(schedule, *job, indent + 2, out);
        }
    }
}

void schedule_print(const Schedule *schedule, FILE *out) {
    fprintf(out, "%s at %d rows: %d kernels in %d stages, %llu bytes of temporaries, %llu of scratch\n",
            schedule->graph->entry, schedule->graph->rows, schedule->kernels.count, schedule_stages(schedule),
            (unsigned long long)schedule->temporary_bytes, (unsigned long long)schedule->scratch_bytes);
    print_stages(schedule, schedule->root, 0, &(int){0}, out);
}
