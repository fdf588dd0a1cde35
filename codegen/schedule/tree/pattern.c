#include "codegen/schedule/tree/pattern.h"

#include "codegen/schedule/tree/shrinkage.h"
#include "ir/support/integers.h"

#include <string.h>

/* A pattern is walked twice: for its key, and then, if that is new, to be built. */
typedef struct {
    Patterns *patterns;
    bool builds;
} Copier;

static void add_to_key(Patterns *p, const void *data, size_t bytes) {
    while ((size_t)(p->key.capacity - p->key.count) < bytes)
        p->key.items = list_reserve(p->arena, p->key.items, p->key.capacity, &p->key.capacity, 1);
    if (bytes) memcpy(p->key.items + p->key.count, data, bytes);
    p->key.count += (int)bytes;
}

/* The only way for data to enter a pattern. It must have no padding. */
static void *keep(const Copier *c, const void *data, size_t bytes) {
    if (c->builds) return bytes ? arena_copy(c->patterns->arena, data, bytes) : NULL;
    add_to_key(c->patterns, data, bytes);
    return NULL;
}

#define KEEP(c, to, value) ((to) = (value), add_to_key((c)->patterns, &(to), sizeof(to)))

int64_t pattern_distance(const Access *access) {
    int64_t start = access_addressing(access).start;
    return start > 0 ? start : 0; /* a masked load may start before its tensor, where no argument can point */
}

int64_t fetch_distance(const Fetch *fetch) {
    return min_of(max_of(fetch->run.start, 0), fetch->tensor->layout->elements - 1);
}

static int first_access_to(const Kernel *kernel, const Tensor *tensor) {
    int first = 0;
    while (kernel->accesses.items[first]->tensor != tensor) first++;
    return first;
}

static void copy_tensor(const Copier *c, const Access *access, Tensor *to) {
    const Tensor *from = access->tensor;
    bool is_own = from->storage == STORAGE_SCRATCH || from->storage == STORAGE_TEMPORARY;
    KEEP(c, to->id, first_access_to(access->kernel, from));
    KEEP(c, to->dtype, from->dtype);
    KEEP(c, to->shape, from->shape);
    KEEP(c, to->storage, is_own ? from->storage : STORAGE_VARIABLE);
    for (int loop = 0; loop < MAX_PARALLEL_LOOPS; loop++) KEEP(c, to->tile_steps[loop], from->tile_steps[loop]);
    to->layout = keep(c, from->layout, sizeof *from->layout);
}

static void copy_access(const Copier *c, const Access *from, Access *to) {
    const Layout *layout = from->tensor->layout;
    Affine at[MAX_AXES];
    int rank = from->tensor->shape.rank;
    bool moves = access_addressing(from).start >= 0 && !access_is_encoded(from);
    for (int d = 0; d < rank; d++) {
        at[d] = from->at[d];
        if (moves && !(layout->block && d == layout->inner)) at[d].offset = 0;
    }
    copy_tensor(c, from, to->tensor);
    to->at = keep(c, at, (size_t)rank * sizeof *at);
    KEEP(c, to->index, from->index);
    KEEP(c, to->mask, from->mask);
    KEEP(c, to->value, from->value);
    KEEP(c, to->after_reduction, from->after_reduction);
    KEEP(c, to->is_peak, from->is_peak);
    KEEP(c, to->accumulates, from->accumulates);
    KEEP(c, to->streamed, from->streamed);
    KEEP(c, to->is_fetched, from->is_fetched);
}

static const Recurrence *copy_recurrence(const Copier *c, const Recurrence *from) {
    Recurrence to = {0};
    KEEP(c, to.steps, from ? from->steps : 0);
    if (!from) return NULL;
    KEEP(c, to.depth, from->depth);
    KEEP(c, to.backward, from->backward);
    to.outer = copy_recurrence(c, from->outer);
    return c->builds ? arena_copy(c->patterns->arena, &to, sizeof to) : NULL;
}

static void copy_kernel(const Copier *c, const Kernel *from, Kernel *to) {
    KEEP(c, to->kind, from->kind);
    KEEP(c, to->loops, from->loops);
    KEEP(c, to->rank, from->rank);
    KEEP(c, to->reducer, from->reducer);
    KEEP(c, to->summand, from->summand);
    KEEP(c, to->vector_axis, from->vector_axis);
    KEEP(c, to->row_axis, from->row_axis);
    KEEP(c, to->chunk, from->chunk);
    KEEP(c, to->adds_in_order, from->adds_in_order);
    KEEP(c, to->turn, from->turn);
    KEEP(c, to->band, from->band);
    KEEP(c, to->carried, from->carried);
    KEEP(c, to->shrinkage, shrinking_axes(from) ? from->shrinkage : (Shrinkage){0});
    KEEP(c, to->spread, from->spread);
    KEEP(c, to->panel, from->panel);
    KEEP(c, to->held_bytes, from->held_bytes);
    to->recurrence = copy_recurrence(c, from->recurrence);
    KEEP(c, to->terms.count, from->terms.count);
    KEEP(c, to->cuts.count, from->cuts.count);
    to->terms.items = keep(c, from->terms.items, (size_t)from->terms.count * sizeof(Term));
    to->cuts.items = keep(c, from->cuts.items, (size_t)from->cuts.count * sizeof(Cut));
    Arena *arena = c->patterns->arena;
    add_to_key(c->patterns, &from->fetches.count, sizeof from->fetches.count);
    EACH (fetch, from->fetches) {
        Run run = fetch->run;
        run.start -= fetch_distance(fetch);
        add_to_key(c->patterns, &run, sizeof run);
        if (c->builds) PUSH(arena, to->fetches, (Fetch){.run = run});
    }
    EACH (access, from->accesses) {
        Tensor tensor = {0};
        Access copy = {.kernel = to, .tensor = &tensor};
        copy_access(c, *access, &copy);
        if (!c->builds) continue;
        copy.tensor = arena_copy(arena, &tensor, sizeof tensor);
        PUSH(arena, to->accesses, arena_copy(arena, &copy, sizeof copy));
    }
}

Kernel *pattern_of(Patterns *patterns, const Kernel *kernel) {
    patterns->key.count = 0;
    copy_kernel(&(Copier){patterns, .builds = false}, kernel, &(Kernel){0});
    int *number = table_at(patterns->arena, &patterns->numbers, patterns->key.items, (size_t)patterns->key.count);
    if (*number < 0) {
        Kernel *pattern = NEW(patterns->arena, Kernel, 1);
        copy_kernel(&(Copier){patterns, .builds = true}, kernel, pattern);
        *number = pattern->id = PUSH(patterns->arena, patterns->kernels, pattern);
    }
    return patterns->kernels.items[*number];
}
