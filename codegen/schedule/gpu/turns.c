/* The forms of kernels that have no totals to combine. */
#include "codegen/schedule/gpu/offers.h"

#include "ir/support/integers.h"

void offer_turns(Offers *offers) {
    const Tile *tile = offers->tile;
    const Access *store = kernel_last_store(tile->kernel);
    Turns turns = {.results = span_of(tile, kept_axes(tile->kernel), store),
                   .ordered = span_of(tile, reduced_axes(tile->kernel), store)};
    double bytes = tile_bytes(tile);
    for (turns.lanes = span_lanes(tile, &turns.results); turns.lanes; turns.lanes /= VECTOR_LANES) {
        int64_t vectors = turns.results.length / turns.lanes, items = min_of(vectors, tile->target->group_size);
        Effort point = point_effort(tile, false, (Walk){&turns.results, turns.lanes, items, items});
        point.waiting += memory_wait(tile, false);
        Effort effort = {.bytes = bytes};
        effort_add(&effort, point, (double)ceil_div(vectors, items) * (double)turns.ordered.length);
        offer(offers, (Form){FORM_TURNS, .turns = turns}, effort);
    }
}

/* Each key is entered in a table and looked up there, and each of those follows it from slot to key. */
void offer_first(Offers *offers) {
    const Tile *tile = offers->tile;
    const GpuCosts *costs = &tile->target->gpu;
    double passes = (double)ceil_div(shape_elements(&tile->box), tile->target->group_size);
    double entering = costs->atomic + 2 * costs->memory, looking_up = 3 * costs->memory;
    offer(offers, (Form){.kind = FORM_FIRST},
          (Effort){.bytes = tile_bytes(tile), .waiting = passes * (entering + looking_up)});
}
