/* Maps and scatters: the items take the results in turn. The axes that a scatter runs in order stay within an item. */
#include "codegen/lower/gpu/gpu.h"

#include "ir/support/integers.h"

static Span span_in_store(const Tile *tile, AxisSet axes) {
    return span_of(tile, axes, kernel_last_store(tile->kernel));
}

Work map_work(const Tile *tile) {
    int64_t passes = ceil_div(span_in_store(tile, kept_axes(tile->kernel)).length, tile->target->group_size);
    double points = (double)passes * (double)span_in_store(tile, reduced_axes(tile->kernel)).length;
    Work point = terms_work(tile, false);
    return (Work){points * point.busy, points * point.waiting};
}

void lower_map(Evaluator *e, const Tile *tile) {
    LoopFunction *f = e->f;
    Span results = span_in_store(tile, kept_axes(e->kernel)), ordered = span_in_store(tile, reduced_axes(e->kernel));
    Point point = origin_point(e);
    Value item = loop_item(f), result = loop_for(f, item, loop_index(f, results.length), tile->target->group_size);
    loop_if(f, span_place(e, tile, &results, result, results.length, &point));
    span_place(e, tile, &ordered, uniform_loop(f, ordered.length, 1), ordered.length, &point);
    evaluate_stores(e, &point, NULL, 1);
    loop_end(f);
    loop_end(f);
    loop_end(f);
}
