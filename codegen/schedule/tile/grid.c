#include "codegen/schedule/tile/grid.h"

#include "codegen/schedule/tree/shrinkage.h"
#include "ir/support/integers.h"

#include <math.h>

enum { MOST_SIZES = 192, MOST_TILES = 1 << 20, MOST_ROUNDS = 1 << 30 };

static const double CLEARLY_BETTER = 0.97; /* another loop must earn its place, since fewer kernels can follow it */
/* The same where the workers have tiles enough without it. A job that can take whole rows on to the backward pass keeps
   their activations in scratch, which no single kernel's time shows. */
static const double FAR_BETTER = 0.9;
enum { TILES_TO_SPARE = 4 };

static Spreading spreading_of(const CostModel *costs, const Kernel *kernel, int axis) {
    if (costs->has_idle_workers || !can_spread(kernel, axis)) return CANNOT_SPREAD;
    return axis < kernel->rank ? MAY_SPREAD : MUST_SPREAD;
}

Grid grid_of(const CostModel *costs, const Member *member) {
    const Kernel *kernel = member->kernel;
    Grid grid = {.count = member->axes.count};
    for (int loop = 0; loop < grid.count; loop++) {
        int axis = member->axes.at[loop], extent = kernel->loops.dims[axis];
        int least = axis < kernel->rank ? 1 : kernel->chunk.dims[axis];
        grid.loops[loop] = (Division){extent, least, axis >= kernel->rank && costs->one_chunk_a_tile ? least : extent,
                                      spreading_of(costs, kernel, axis)};
    }
    return grid;
}

/* The same sizes, as far as they are whole numbers of larger parts. */
static Division in_fewer_parts(Division division, int parts) {
    int joined = (int)ceil_div(division.parts, parts);
    return (Division){parts, division.least / (int)gcd_of(division.least, joined), division.most / joined};
}

bool grid_narrow(Grid *grid, const Grid *other) {
    bool possible = grid->count == other->count;
    grid->in_turn = (int)max_of(grid->in_turn, other->in_turn);
    for (int loop = 0; loop < grid->count && possible; loop++) {
        int parts = (int)gcd_of(grid->loops[loop].parts, other->loops[loop].parts);
        Division a = in_fewer_parts(grid->loops[loop], parts), b = in_fewer_parts(other->loops[loop], parts);
        int64_t least = min_of((int64_t)a.least / gcd_of(a.least, b.least) * b.least, parts);
        unsigned spreading = grid->loops[loop].spreading | other->loops[loop].spreading;
        grid->loops[loop] = (Division){parts, (int)least, (int)min_of(a.most, b.most),
                                       (Spreading)(spreading & CANNOT_SPREAD ? CANNOT_SPREAD : spreading)};
        possible = least <= grid->loops[loop].most && spreading != (MUST_SPREAD | CANNOT_SPREAD);
    }
    return possible;
}

int64_t grid_most_tiles(const Grid *grid) {
    int64_t tiles = 1;
    for (int loop = 0; loop < grid->count; loop++)
        tiles = min_of(tiles * ceil_div(grid->loops[loop].parts, grid->loops[loop].least), MOST_TILES);
    return tiles;
}

int tiling_rounds(const Grid *grid, const Tiling *tiling, int loop) {
    return (int)ceil_div(grid->loops[loop].parts, tiling->sizes[loop]);
}

int tiling_turn(const Grid *grid, const Tiling *tiling) {
    return grid->in_turn ? grid->in_turn * tiling_rounds(grid, tiling, grid->count - 1) : 0;
}

int tiling_size(const Grid *grid, const Tiling *tiling, const Member *member, int loop) {
    return member->kernel->loops.dims[member->axes.at[loop]] / grid->loops[loop].parts * tiling->sizes[loop];
}

Shape tiling_box(const Grid *grid, const Tiling *tiling, const Member *member) {
    Shape box = member->kernel->loops;
    for (int loop = 0; loop < grid->count; loop++)
        box.dims[member->axes.at[loop]] = tiling_size(grid, tiling, member, loop);
    return box;
}

typedef struct {
    const CostModel *costs;
    const Grid *grid;
    const Member *members;
    Share *shares;
    int count;
    struct {
        int count, at[MOST_SIZES];
    } sizes[MAX_PARALLEL_LOOPS]; /* that are worth trying, from the largest */
} Search;

static void offer_size(Search *s, int loop, int64_t wanted) {
    const Division *division = &s->grid->loops[loop];
    int size = (int)min_of(round_up(wanted, division->least), division->most), *at = s->sizes[loop].at;
    int place = 0, *count = &s->sizes[loop].count;
    while (place < *count && at[place] > size) place++;
    if (*count == MOST_SIZES || (place < *count && at[place] == size)) return;
    for (int i = (*count)++; i > place; i--) at[i] = at[i - 1];
    at[place] = size;
}

/* Numbers of rounds that share out evenly, as they come and in whole vectors and panels. */
static void list_sizes(Search *s, int loop) {
    static const int MULTIPLES[] = {64, 16, 1};
    int parts = s->grid->loops[loop].parts;
    int odd_workers = s->costs->workers >> __builtin_ctz((unsigned)s->costs->workers);
    for (int64_t rounds = 1; rounds < 2 * min_of(parts, MOST_TILES); rounds *= 2)
        for (size_t m = 0; m < sizeof MULTIPLES / sizeof *MULTIPLES; m++) {
            offer_size(s, loop, round_up(ceil_div(parts, rounds), MULTIPLES[m]));
            offer_size(s, loop, round_up(ceil_div(parts, rounds * odd_workers), MULTIPLES[m]));
        }
}

static Tiling priced(const Search *s, Tiling tiling) {
    int64_t tiles = 1;
    int fastest = -1;
    for (int loop = 0; loop < s->grid->count; loop++) {
        int rounds = tiling_rounds(s->grid, &tiling, loop);
        tiles = min_of(tiles * rounds, MOST_ROUNDS + 1);
        if (rounds > 1) fastest = loop;
    }
    for (int m = 0; m < s->count; m++) {
        const Member *member = &s->members[m];
        s->shares[m] = (Share){member->kernel, tiling_box(s->grid, &tiling, member),
                               fastest < 0 ? NO_AXIS : member->axes.at[fastest]};
    }
    int64_t turn = max_of(tiling_turn(s->grid, &tiling), 1);
    tiling.time = tiles > min_of(MOST_TILES * turn, MOST_ROUNDS)
                      ? INFINITY
                      : (double)turn * s->costs->job(s->costs->target, s->shares, s->count, tiles / turn);
    return tiling;
}

/* The best of the tilings that differ from `from` in one loop, where their size is in low..high. */
static Tiling best_resized(const Search *s, Tiling from, int loop, int low, int high, Tiling best) {
    for (int i = 0; i < s->sizes[loop].count; i++) {
        from.sizes[loop] = s->sizes[loop].at[i];
        if (from.sizes[loop] < low || from.sizes[loop] > high) continue;
        Tiling tiling = priced(s, from);
        if (tiling.time < best.time) best = tiling;
    }
    return best;
}

/* Halves whichever side of the tile costs least, for as long as one can be. That keeps tiles about square. */
static Tiling best_by_halving(const Search *s, Tiling tiling) {
    Tiling best = tiling;
    while (tiling.time < INFINITY) {
        Tiling next = {.time = INFINITY};
        for (int loop = 0; loop < s->grid->count; loop++) {
            int size = tiling.sizes[loop], half = (int)ceil_div(size, 2);
            next = best_resized(s, tiling, loop, half / 2 + 1, (int)min_of(size - 1, half + half / 3), next);
        }
        tiling = next;
        if (tiling.time < best.time) best = tiling;
    }
    return best;
}

Tiling best_tiling(const CostModel *costs, const Grid *grid, const Member *members, int count) {
    Arena arena = {0};
    Share only;
    Search s = {costs, grid, members, count > 1 ? NEW(&arena, Share, count) : &only, count};
    Tiling best = {0};
    for (int loop = 0; loop < grid->count; loop++) {
        list_sizes(&s, loop);
        best.sizes[loop] = s.sizes[loop].at[0];
    }
    best = priced(&s, best);
    if (grid->count > 1) best = best_by_halving(&s, best);
    for (int loop = 0; loop < grid->count; loop++) best = best_resized(&s, best, loop, 1, INT32_MAX, best);
    arena_free(&arena);
    return best;
}

bool can_cut(const CostModel *costs, const Member *member) {
    const Kernel *kernel = member->kernel;
    AxisSet cut = 0, split = split_axes(kernel);
    for (int loop = 0; loop < member->axes.count; loop++) cut |= axis_set(member->axes.at[loop]);
    return __builtin_popcount(cut) == member->axes.count && !(cut & ~kept_axes(kernel) & ~split) &&
           (!costs->one_chunk_a_tile || !(split & ~cut));
}

bool tiles_agree(const Access *a, const Axes *a_axes, const Access *b, const Axes *b_axes) {
    bool agree = a_axes->count == b_axes->count && a->kernel->kind != KERNEL_EXCHANGE;
    for (int loop = 0; loop < a_axes->count && agree; loop++)
        agree = same_slicing(a, a_axes->at[loop], b, b_axes->at[loop]);
    return agree && b->kernel->kind != KERNEL_EXCHANGE;
}

bool matching_axes(const CostModel *costs, const Access *access, const Access *other, const Axes *axes, Axes *found) {
    *found = (Axes){.count = axes->count};
    for (int loop = 0; loop < axes->count; loop++)
        while (!same_slicing(access, found->at[loop], other, axes->at[loop]))
            if (++found->at[loop] >= access->kernel->loops.rank) return false;
    return can_cut(costs, &(Member){access->kernel, *found});
}

/* Chunks come first, as they are the rows that the kernel's producers were cut along. */
static Axes axes_in_order(const Kernel *kernel, AxisSet set) {
    Axes axes = {0};
    for (int i = 0; i < kernel->loops.rank; i++) {
        int axis = (i + kernel->rank) % kernel->loops.rank;
        if (set & axis_set(axis)) axes.at[axes.count++] = axis;
    }
    return axes;
}

typedef struct {
    Arena *arena;
    const CostModel *costs;
    Kernel *kernel;
    Options options;
    IntList tried;
} Explorer;

/* Offers the axes if they beat `to_beat`, and goes on to add others to them. */
static void explore(Explorer *e, AxisSet set, double to_beat) {
    EACH (tried, e->tried)
        if ((AxisSet)*tried == set) return;
    PUSH(e->arena, e->tried, (int)set);
    Member member = {e->kernel, axes_in_order(e->kernel, set)};
    Grid grid = grid_of(e->costs, &member);
    Tiling tiling = best_tiling(e->costs, &grid, &member, 1);
    if (to_beat < INFINITY && tiling.time >= to_beat) return;
    for (int loop = 0; loop < grid.count && grid.count > 1; loop++)
        if (tiling_rounds(&grid, &tiling, loop) == 1) return;
    PUSH(e->arena, e->options, (Option){member.axes, tiling.time});
    bool suffices = !e->costs->has_idle_workers && grid_most_tiles(&grid) >= TILES_TO_SPARE * e->costs->workers;
    double bar = set ? (suffices ? FAR_BETTER : CLEARLY_BETTER) * tiling.time : INFINITY;
    AxisSet more = (kept_axes(e->kernel) | split_axes(e->kernel)) & ~set;
    for (int axis = 0; axis < e->kernel->loops.rank && grid.count < MAX_CHOSEN_LOOPS; axis++)
        if (more & axis_set(axis)) explore(e, set | axis_set(axis), bar);
}

Options kernel_options(Arena *arena, const CostModel *costs, Kernel *kernel) {
    Explorer e = {arena, costs, kernel};
    explore(&e, costs->one_chunk_a_tile ? split_axes(kernel) : 0, INFINITY);
    return e.options;
}

double best_time_alone(const CostModel *costs, Kernel *kernel) {
    Arena arena = {0};
    Options options = kernel_options(&arena, costs, kernel);
    double least = INFINITY;
    EACH (option, options) least = fmin(least, option->time);
    arena_free(&arena);
    return least;
}
