#include "codegen/lower/cpu/pace.h"

#include "codegen/lower/cpu/prefetch.h"
#include "ir/support/integers.h"

static void prefetch_for_row(Nest *n, const Pace *pace, Value row) {
    Box box = box_at(n, pace->tile, n->kernel->row_axis, row);
    if (n->rounds.is_last) loop_if(n->f, n->rounds.is_last);
    prefetch_epilogue(n, &box, pace->lanes);
    close_loops(n, n->rounds.is_last != NO_VALUE);
    prefetch_next_panel(n);
}

Pace start_pace(Nest *n, const Box *tile, int lanes, const Box *summands, AxisSet looped, int axis, int step) {
    LoopFunction *f = n->f;
    const Kernel *kernel = n->kernel;
    Pace pace = {tile, lanes};
    int64_t rows = box_size(tile, kernel->row_axis), extent = box_size(summands, axis);
    int64_t passes = box_positions(summands, looped) / extent;
    int64_t work =
        rows * ceil_div(box_size(tile, kernel->vector_axis), lanes) * box_positions(summands, reduced_axes(kernel));
    bool spreads_fetches = looped && !is_one_burst(n, work);
    if (!spreads_fetches) fetch_share(n, work);
    if (needs_prefetch(n) && looped && passes * extent >= rows * step) pace.row = loop_variable(f, loop_index(f, 0));
    if (!looped || (!spreads_fetches && !pace.row)) return pace;

    for (pace.period = step; pace.period < extent; pace.period *= 2) {
        int64_t fewer = passes * ceil_div(extent, 2L * pace.period);
        if ((pace.row && fewer < rows) || !is_one_burst(n, work / fewer)) break;
    }
    pace.work = spreads_fetches ? work / (passes * ceil_div(extent, pace.period)) : 0;
    return pace;
}

void keep_pace(Nest *n, const Pace *pace) {
    LoopFunction *f = n->f;
    if (pace->work) fetch_share(n, pace->work);
    if (!pace->row) return;
    Value row = loop_get(f, pace->row);
    loop_if(f, with_number(f, LOOP_LT, row, pace->tile->size[n->kernel->row_axis]));
    loop_set(f, pace->row, with_number(f, LOOP_ADD, row, 1));
    prefetch_for_row(n, pace, row);
    close_loops(n, 1);
}
