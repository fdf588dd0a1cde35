/* A product leaves the memory idle, and the kernels after it then wait for theirs. So a product fetches what those will
   touch, a few lines at a time. The last products of a tile, or of a step, serve the first kernels of the next. */
#include "codegen/schedule/cpu/cpu.h"

#include "codegen/schedule/tree/steps.h"
#include "ir/support/integers.h"

enum {
    SHORTEST_RUN = 16 * LINE_ELEMENTS,
    FEWEST_REPEATS = 4, /* since a thread's last tile fetches for another thread's first */
};
static const double LEAST_DENSITY = 0.7; /* of the elements that are touched, among those that are fetched */

/* A kernel, in a chain that each tile or each step runs through. */
typedef struct {
    Kernel *kernel;
    double bytes;     /* that it touches */
    int64_t room;     /* the elements that it has the time to fetch */
    LIST(Fetch) cold; /* what it touches that is not in the cache */
} Link;

/* The bytes that a core goes through in one round of a chain, and in all of them. Each tensor counts once. */
typedef struct {
    double round, all;
} Footprint;

typedef struct {
    LIST(Link) links;
    Footprint footprint;
} Chain;

typedef struct {
    Arena *arena;
    const Target *target;
    double clock;              /* the bytes that one core has gone through since the step began */
    double *last_used;         /* of each tensor, by that clock; negative in the step before */
    const Kernel **counted_in; /* of each tensor: the first kernel of the last chain whose footprint has it */
    bool claims;               /* lines that will be written: in a small step others may still share them */
} Planner;

static int64_t place_in(const Layout *layout, int coordinate, int64_t position) {
    if (!layout->block || coordinate != layout->inner) return position * layout->strides[coordinate];
    return position / layout->block * layout->block_stride + position % layout->block;
}

/* From the first element that the first tile touches to its last. */
static Fetch span_of(const Access *access) {
    const Kernel *kernel = access->kernel;
    const Layout *layout = access->tensor->layout;
    Shape tile = kernel_tile(kernel);
    Fetch span = {access->tensor, .run.length = 1};
    for (int d = 0; d < access->tensor->shape.rank; d++) {
        const Affine *at = &access->at[d];
        Range range = affine_range(at, &tile);
        span.run.start += place_in(layout, d, range.low);
        span.run.length += place_in(layout, d, range.high) - place_in(layout, d, range.low);
        for (int loop = 0; loop < parallel_cuts(kernel); loop++) {
            Cut cut = kernel->cuts.items[loop];
            span.run.per_round[loop] += place_in(layout, d, (int64_t)at->scale[cut.axis] * cut.size);
        }
        for (const Recurrence *r = kernel->recurrence; r; r = r->outer)
            span.run.per_step[r->depth] += place_in(layout, d, at->scale[step_axis(r)]);
    }
    return span;
}

static bool is_foreseeable(const Access *access) {
    return access->tensor->storage != STORAGE_SCRATCH && access->tensor->dtype != DTYPE_U8 &&
           !access_is_encoded(access) && access->index == NO_TERM && !access->is_peak && !access->streamed &&
           !(access_stores(access) && split_axes(access->kernel));
}

/* The span of an access, widened by the kernel's later ones to that tensor, as the gates of a cell are read. Its length
   is 0 if it is mostly gaps. */
static Fetch joint_span(const Access *first) {
    Shape tile = kernel_tile(first->kernel);
    Fetch joint = span_of(first);
    int64_t touched = 0;
    EACH (access, first->kernel->accesses) {
        if ((*access)->tensor != first->tensor || !is_foreseeable(*access)) continue;
        Run run = span_of(*access).run;
        int64_t start = min_of(joint.run.start, run.start);
        int64_t end = max_of(joint.run.start + joint.run.length, run.start + run.length);
        if (end - start > joint.run.length + run.length) continue;
        joint.run.start = start;
        joint.run.length = end - start;
        joint.run.is_claimed |= access_stores(*access);
        touched += access_elements(*access, &tile);
    }
    if ((double)touched < LEAST_DENSITY * (double)joint.run.length) joint.run.length = 0;
    return joint;
}

/* How far a run moves on to the next step, or else to the next tile. */
static int64_t next_distance(const Kernel *kernel, const Run *run) {
    const Recurrence *r = kernel->recurrence;
    if (r) return r->backward ? -run->per_step[r->depth] : run->per_step[r->depth];
    return parallel_cuts(kernel) ? run->per_round[parallel_cuts(kernel) - 1] : 0;
}

static double bytes_in_tile(const Access *access) {
    Shape tile = kernel_tile(access->kernel);
    return (double)access_elements(access, &tile) * tensor_element_bytes(access->tensor);
}

/* A product in a sweep may skip much of its work. */
static int64_t room_of(const Kernel *kernel, const Target *target) {
    if (!is_outer_product(kernel) || kernel_strips(kernel)) return 0;
    Shape tile = kernel_tile(kernel);
    return (int64_t)(compute_cycles(kernel, &tile, 0, target) / target->costs.fetched_byte / sizeof(float));
}

/* How often one core runs it. */
static double repeats_of(const Planner *p, const Kernel *kernel) {
    return (double)ceil_div(kernel_tiles(kernel), p->target->cores) * (double)recurrence_rounds(kernel->recurrence);
}

static Footprint footprint_of(const Planner *p, KernelList chain) {
    Footprint footprint = {0};
    EACH (kernel, chain)
        EACH (access, (*kernel)->accesses) {
            const Kernel **counted_in = &p->counted_in[(*access)->tensor->id];
            if (*counted_in == chain.items[0]) continue;
            *counted_in = chain.items[0];
            Fetch span = span_of(*access);
            bool moves = (*access)->tensor->storage != STORAGE_SCRATCH && next_distance(*kernel, &span.run);
            footprint.round += bytes_in_tile(*access);
            footprint.all += bytes_in_tile(*access) * (moves ? repeats_of(p, *kernel) : 1);
        }
    return footprint;
}

/* Notes what the chain's kernels are the first to touch, where more than a cache has gone by since its last use. */
static void find_cold_runs(Planner *p, Chain *chain) {
    const CpuCosts *cpu = &p->target->costs;
    double start = p->clock, halfway = start + chain->footprint.all / 2;
    p->clock += chain->footprint.all;
    EACH (link, chain->links)
        EACH (access, link->kernel->accesses) {
            double *last_used = &p->last_used[(*access)->tensor->id];
            bool is_small = (double)(*access)->tensor->layout->elements * sizeof(float) < cpu->fewest_fetched;
            if (is_small || !is_foreseeable(*access) || *last_used > start) continue;
            Fetch fetch = joint_span(*access);
            fetch.run.is_claimed &= p->claims;
            bool stays = !next_distance(link->kernel, &fetch.run) && repeats_of(p, link->kernel) > 1;
            if ((stays ? chain->footprint.round : halfway - *last_used) > cpu->cold_bytes)
                PUSH(p->arena, link->cold, fetch);
            *last_used = halfway;
        }
}

/* The nearest products before the link take it on, for as long as it would stay in the cache. Returns whether
   they took it all. */
static bool hand_back(Planner *p, const Chain *chain, int due, Fetch fetch) {
    const Kernel *user = chain->links.items[due].kernel;
    int count = chain->links.count;
    double between = (double)fetch.run.length * sizeof(float);
    int farthest = repeats_of(p, user) >= FEWEST_REPEATS ? count : due;
    /* A product does better to ask for the weights that it updates just before its epilogue. */
    if (farthest == count && fetch.tensor->storage == STORAGE_VARIABLE && !user->recurrence) farthest--;
    for (int back = 1; back <= farthest && fetch.run.length >= SHORTEST_RUN; back++) {
        Link *host = &chain->links.items[(due - back + count) % count];
        if ((between += host->bytes) > p->target->costs.cache_bytes) break;
        if (4 * host->room < fetch.run.length) continue;
        Fetch piece = fetch;
        if (4 * host->room < 3 * fetch.run.length) piece.run.length = host->room;
        if (back > due) piece.run.start += next_distance(user, &fetch.run);
        PUSH(p->arena, host->kernel->fetches, piece);
        host->room -= piece.run.length;
        fetch.run.start += piece.run.length;
        fetch.run.length -= piece.run.length;
    }
    return !fetch.run.length;
}

static void plan_chain(Planner *p, Chain *chain) {
    find_cold_runs(p, chain);
    for (int due = chain->links.count - 1; due >= 0; due--) {
        const Link *link = &chain->links.items[due];
        EACH (fetch, link->cold) {
            if (link->kernel->turn || !hand_back(p, chain, due, *fetch)) continue;
            EACH (access, link->kernel->accesses) (*access)->is_fetched |= (*access)->tensor == fetch->tensor;
        }
    }
}

static Chain chain_of(const Planner *p, KernelList kernels) {
    Chain chain = {.footprint = footprint_of(p, kernels)};
    EACH (kernel, kernels) {
        Link link = {*kernel, .room = room_of(*kernel, p->target)};
        EACH (access, (*kernel)->accesses) link.bytes += bytes_in_tile(*access);
        PUSH(p->arena, chain.links, link);
    }
    return chain;
}

static bool are_linked(const Kernel *a, const Kernel *b) {
    return tree_body_around(a->leaf) == tree_body_around(b->leaf) && a->recurrence == b->recurrence;
}

void cpu_plan_fetches(Schedule *schedule, const Target *target) {
    if (!target->steers_caches) return;
    Arena *arena = schedule->arena;
    KernelList kernels = tree_kernels(arena, schedule->root);
    int tensors = schedule->tensors.count;
    Planner p = {arena, target, 0, NEW(arena, double, tensors), NEW(arena, const Kernel *, tensors)};
    LIST(Chain) chains = {0};
    double whole_step = 0;
    for (int first = 0, end = 0; first < kernels.count; first = end) {
        while (end < kernels.count && are_linked(kernels.items[first], kernels.items[end])) end++;
        Chain chain = chain_of(&p, (KernelList){kernels.items + first, end - first});
        whole_step += chain.footprint.all;
        PUSH(arena, chains, chain);
    }
    p.claims = whole_step < target->costs.shared_cache_bytes;
    for (int t = 0; t < tensors; t++) p.last_used[t] = -whole_step / 2;
    EACH (chain, chains) plan_chain(&p, chain);
}
