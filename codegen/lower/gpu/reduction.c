/* Reductions: a team of items shares each result, and combines its members' totals as a tree in local memory. */
#include "codegen/lower/gpu/gpu.h"

#include "ir/support/integers.h"

#include <math.h>

enum { SECTOR_ELEMENTS = 8 }; /* memory moves at least this many at once */

typedef struct {
    Span results, summands;
    int members, teams;
    bool side_by_side; /* a team's members are neighbouring items, because its summands are neighbours in memory */
    Work work;
} Teams;

static const Access *largest_operand(const Tile *tile) {
    const Access *largest = kernel_last_store(tile->kernel);
    int64_t most = 0;
    EACH (access, tile->kernel->accesses) {
        int64_t elements = (*access)->after_reduction ? 0 : access_elements(*access, &tile->box);
        if (elements <= most) continue;
        most = elements;
        largest = *access;
    }
    return largest;
}

static int tree_levels(const Teams *t) { return __builtin_ctz((unsigned)t->members); }

static Work teams_work(const Teams *t, Work summand, Work epilogue) {
    double passes = (double)ceil_div(t->results.length, t->teams);
    double steps = (double)ceil_div(t->summands.length, t->members);
    int64_t run = t->side_by_side ? min_of(t->members, t->summands.length) : min_of(t->teams, t->results.length);
    double waste = (double)SECTOR_ELEMENTS / (double)min_of(run, LINE_ELEMENTS);
    return (Work){passes * (steps * summand.busy * waste + epilogue.busy),
                  passes * (steps * summand.waiting + tree_levels(t) * BARRIER_LATENCY + epilogue.waiting)};
}

static Teams form_teams(const Tile *tile) {
    const Access *operand = largest_operand(tile);
    Teams t = {.results = span_of(tile, kept_axes(tile->kernel), operand),
               .summands = span_of(tile, reduced_axes(tile->kernel), operand),
               .members = 1,
               .teams = tile->target->group_size,
               .work = {INFINITY, 0}};
    t.side_by_side = t.summands.step < t.results.step;
    Work summand = terms_work(tile, false), epilogue = terms_work(tile, true);
    int items = tile->target->group_size, most = 4 * items <= tile->target->local_bytes ? items : 1;
    Teams best = t;
    for (t.members = 1; t.members <= most; t.members *= 2) {
        t.teams = items / t.members;
        t.work = teams_work(&t, summand, epilogue);
        if (work_time(t.work) < work_time(best.work)) best = t;
    }
    return best;
}

Work reduction_work(const Tile *tile) { return form_teams(tile).work; }

static void add_own_summands(Evaluator *e, const Tile *tile, const Teams *t, Point result, Value member, Value total) {
    LoopFunction *f = e->f;
    Point point = point_moved(e, &result, NO_AXIS, 0);
    Value number = loop_for(f, member, loop_index(f, t->summands.length), t->members);
    loop_if(f, span_place(e, tile, &t->summands, number, t->summands.length, &point));
    loop_set(f, total, total_add_summand(e, &point, loop_get(f, total)));
    forget_loads(e);
    loop_end(f);
    loop_end(f);
}

/* Leaves the total with member 0: at each level, the lower half of those left takes in the upper half. */
static void combine_totals(const Evaluator *e, const Teams *t, Value member, Value total) {
    LoopFunction *f = e->f;
    Value slots = loop_array(f, SPACE_GROUP, loop_type(f, total).scalar, t->members * t->teams), item = loop_item(f);
    loop_store(f, element_of(slots, item), loop_get(f, total));
    loop_barrier(f);
    Value level = uniform_loop(f, tree_levels(t), 1);
    Value half = loop_binary(f, LOOP_SHR, loop_index(f, t->members / 2), level);
    loop_if(f, loop_binary(f, LOOP_LT, member, half));
    Value partner = index_sum(f, item, index_by(f, half, LOOP_MUL, t->side_by_side ? 1 : t->teams));
    Value own = loop_get(f, total), both = total_combine(e, own, loop_load(f, element_of(slots, partner)));
    loop_set(f, total, both);
    loop_store(f, element_of(slots, item), both);
    loop_end(f);
    loop_barrier(f);
    loop_end(f);
}

void lower_reduction(Evaluator *e, const Tile *tile) {
    LoopFunction *f = e->f;
    Teams t = form_teams(tile);
    Value item = loop_item(f), member = loop_index(f, 0), team = item;
    if (t.members > 1) {
        member = index_by(f, item, t.side_by_side ? LOOP_REM : LOOP_DIV, t.side_by_side ? t.members : t.teams);
        team = index_by(f, item, t.side_by_side ? LOOP_DIV : LOOP_REM, t.side_by_side ? t.members : t.teams);
    }
    Point point = origin_point(e);
    Value result = index_sum(f, uniform_loop(f, t.results.length, t.teams), team);
    Value exists = span_place(e, tile, &t.results, result, round_up(t.results.length, t.teams), &point);
    Value total = loop_variable(f, total_start(e, 1));
    loop_if(f, exists);
    add_own_summands(e, tile, &t, point, member, total);
    loop_end(f);
    if (t.members > 1) combine_totals(e, &t, member, total);
    loop_if(f, loop_binary(f, LOOP_AND, exists, index_by(f, member, LOOP_EQ, 0)));
    evaluate_stores(e, &point, (Value[]){loop_get(f, total)}, 1);
    loop_end(f);
    loop_end(f);
}
