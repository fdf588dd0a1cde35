/* All items fill one hash table at once. A slot keeps the lowest position that reaches it, and the other goes on to the
   next slot, unless both have the same key. So whatever the order, each key is left with its first position. */
#include "codegen/lower/first.h"
#include "codegen/lower/gpu/group.h"

static Value key_at(const Group *g, Value position) {
    return loop_load(g->f, first_element(g->e, FIRST_KEYS, position));
}

static void enter(const Group *g, Value position) {
    LoopFunction *f = g->f;
    Value carried = loop_variable(f, loop_convert(f, position, LOOP_I32));
    Value next = loop_variable(f, first_home_slot(g->e, key_at(g, position))), going = loop_variable(f, always(g));
    loop_while(f, going);
    Value slot = loop_get(f, next), own = loop_get(f, carried);
    LoopAddress address = first_slot_address(g->e, slot);
    Value held = loop_atomic(f, LOOP_MIN, address.array, address.index, own);
    Value rival = loop_select(f, loop_binary(f, LOOP_EQ, held, word_constant(g, EMPTY_SLOT)), own, held);
    Value own_key = key_at(g, own);
    loop_set(f, going, loop_binary(f, LOOP_NE, key_at(g, rival), own_key));
    loop_set(f, carried, loop_binary(f, LOOP_MAX, own, rival));
    loop_set(f, next, first_next_slot(g->e, slot));
    loop_end(f);
}

static void look_up(const Group *g, Value position) {
    LoopFunction *f = g->f;
    Value key = key_at(g, position);
    Value next = loop_variable(f, first_home_slot(g->e, key)), going = loop_variable(f, always(g));
    loop_while(f, going);
    Value slot = loop_get(f, next), held = loop_load(f, first_slot_address(g->e, slot));
    loop_store(f, first_element(g->e, FIRST_RESULTS, position), held);
    loop_set(f, going, loop_binary(f, LOOP_NE, key_at(g, held), key));
    loop_set(f, next, first_next_slot(g->e, slot));
    loop_end(f);
}

void lower_first_together(const Group *g) {
    int64_t keys = shape_elements(&g->tile.box);
    Value slot = shared_loop(g, first_slots(g->tile.kernel), VECTOR_LANES);
    loop_store(g->f, run_at(g->e->arrays[FIRST_TABLE], slot, VECTOR_LANES), word_constant(g, EMPTY_SLOT));
    loop_end(g->f);
    loop_arena_barrier(g->f);
    enter(g, shared_loop(g, keys, 1));
    loop_end(g->f);
    loop_arena_barrier(g->f);
    look_up(g, shared_loop(g, keys, 1));
    loop_end(g->f);
}
