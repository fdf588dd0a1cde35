/* Makes an elementwise kernel the epilogue of one whose results it reads element for element.

   Kernels are taken in order, and each has a level above those of all it depends on. Joining a host keeps that true,
   and so makes no cycle, if the host's level is already high enough, or if nothing depends on the host yet. */
#include "codegen/schedule/fuse/fusion.h"

#include "ir/support/integers.h"

#include <string.h>

enum { MAX_TERMS = 320 }; /* keeps a kernel's values near the registers, and compile time linear */

typedef struct {
    int level;
    bool has_readers, gone;
    const Kernel *seen_by; /* the kernel being joined, once this one is among its producers */
    bool aligned;          /* with every load that `seen_by` makes of it */
} Group;

typedef struct {
    Arena *arena;
    int first_update;
    Group *groups;
    KernelList producers;
    KernelList scalars; /* by level: unrelated scalars share a kernel */
} Joiner;

static bool same_results(const Kernel *a, const Kernel *b) {
    return a->rank == b->rank && memcmp(a->loops.dims, b->loops.dims, (size_t)a->rank * sizeof *a->loops.dims) == 0;
}

static bool can_host(const Kernel *host, const Kernel *guest) {
    return (host->kind == KERNEL_MAP || host->kind == KERNEL_REDUCE) && same_results(host, guest) &&
           host->terms.count + guest->terms.count <= MAX_TERMS;
}

static int append_load(Arena *arena, Kernel *host, const Access *load, const int *renumbered) {
    Access moved = *load;
    if (load->index != NO_TERM) moved.index = renumbered[load->index];
    if (load->mask != NO_TERM) moved.mask = renumbered[load->mask];
    if (load->after.count == 1 && load->after.items[0]->kernel == host)
        return intern_masked(arena, host, load->after.items[0]->value, moved.mask);
    return intern_load(arena, host, &moved);
}

static void append(Joiner *j, Kernel *host, Kernel *guest) {
    int *renumbered = NEW(j->arena, int, guest->terms.count);
    for (int t = 0; t < guest->terms.count; t++) {
        Term term = guest->terms.items[t];
        for (int k = 0; k < 3; k++)
            if (term.args[k] != NO_TERM) term.args[k] = renumbered[term.args[k]];
        renumbered[t] = term.kind == TERM_LOAD
                            ? append_load(j->arena, host, guest->accesses.items[term.access], renumbered)
                            : intern_term(j->arena, host, term);
    }
    EACH (access, guest->accesses) {
        if (!access_stores(*access)) continue;
        (*access)->kernel = host;
        (*access)->after_reduction = host->summand != NO_TERM;
        (*access)->value = renumbered[(*access)->value];
        PUSH(j->arena, host->accesses, *access);
    }
    EACH (origin, guest->origins) kernel_add_origin(j->arena, host, *origin);
    j->groups[guest->id].gone = true;
}

static void find_producers(Joiner *j, const Kernel *kernel, bool joins) {
    j->producers.count = 0;
    EACH (load, kernel->accesses) {
        EACH (store, (*load)->after) {
            Kernel *producer = (*store)->kernel;
            Group *group = &j->groups[producer->id];
            if (group->seen_by != kernel) {
                group->seen_by = kernel;
                group->aligned = joins && can_host(producer, kernel);
                PUSH(j->arena, j->producers, producer);
            }
            group->aligned &= (*load)->after.count == 1 && (*load)->index == NO_TERM && same_elements(*load, *store);
        }
    }
}

/* The lowest level that is above all producers but `host` and those it has absorbed. */
static int level_needed(const Joiner *j, const Kernel *host) {
    int level = 0;
    EACH (producer, j->producers) {
        const Group *group = &j->groups[(*producer)->id];
        if (*producer != host) level = (int)max_of(level, group->level + !group->gone);
    }
    return level;
}

static bool is_open(const Joiner *j, const Kernel *producer) {
    const Group *group = &j->groups[producer->id];
    return group->aligned && !group->has_readers;
}

/* A producer that nothing else reads yet, preferably a reduction, with the other such maps absorbed into it. */
static Kernel *open_host(Joiner *j) {
    Kernel *host = NULL;
    EACH (producer, j->producers)
        if (is_open(j, *producer) && (!host || (*producer)->kind == KERNEL_REDUCE)) host = *producer;
    EACH (producer, j->producers)
        if (host && *producer != host && is_open(j, *producer) && (*producer)->kind == KERNEL_MAP &&
            can_host(host, *producer))
            append(j, host, *producer);
    return host;
}

/* An update stays out of what the verdict waits for, since its values would have to be stored until then. */
static Kernel *late_host(const Joiner *j, const Kernel *kernel) {
    Kernel *latest = NULL;
    EACH (producer, j->producers)
        if (!latest || j->groups[(*producer)->id].level > j->groups[latest->id].level) latest = *producer;
    if (latest && latest->id < j->first_update && kernel->id >= j->first_update && kernel->rank) return NULL;
    const Group *group = latest ? &j->groups[latest->id] : NULL;
    return group && group->aligned && level_needed(j, latest) <= group->level ? latest : NULL;
}

static Kernel *scalar_host(Joiner *j, Kernel *kernel) {
    int level = level_needed(j, NULL);
    while (j->scalars.count <= level) PUSH(j->arena, j->scalars, NULL);
    Kernel **known = &j->scalars.items[level];
    if (*known && !j->groups[(*known)->id].gone && j->groups[(*known)->id].level == level && can_host(*known, kernel))
        return *known;
    *known = kernel;
    return NULL;
}

static void join(Joiner *j, Kernel *kernel) {
    bool joins = kernel->kind == KERNEL_MAP && kernel->accesses.items[kernel->accesses.count - 1]->index == NO_TERM;
    find_producers(j, kernel, joins);
    Kernel *host = open_host(j);
    if (!host) host = late_host(j, kernel);
    if (!host && joins && kernel->rank == 0) host = scalar_host(j, kernel);
    if (host) append(j, host, kernel);
    else host = kernel;

    Group *group = &j->groups[host->id];
    group->level = (int)max_of(group->level, level_needed(j, host));
    EACH (producer, j->producers) j->groups[(*producer)->id].has_readers |= *producer != host;
}

void join_kernels(Schedule *schedule, int first_update) {
    Joiner j = {.arena = schedule->arena,
                .first_update = first_update,
                .groups = NEW(schedule->arena, Group, schedule->kernels.count)};
    EACH (kernel, schedule->kernels) join(&j, *kernel);

    KernelList left = {0};
    EACH (kernel, schedule->kernels)
        if (!j.groups[(*kernel)->id].gone) (*kernel)->id = PUSH(j.arena, left, *kernel);
    schedule->kernels = left;
}
