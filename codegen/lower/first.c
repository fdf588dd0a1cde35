/* Finds where each key first occurs, through an open hash table of positions that is at most half full. */
#include "codegen/lower/evaluate.h"

enum { KEYS, RESULTS, TABLE, EMPTY = -1 };

static const int32_t GOLDEN_RATIO = -0x61c88647; /* times 2^32, which spreads neighbouring keys apart */

static Value integer(LoopFunction *f, int64_t number) {
    return loop_constant(f, (LoopType){LOOP_I32, 1}, (double)number);
}

static LoopAddress element(Evaluator *e, int access, Value position) {
    Point start = {.at = {{position, 1, 0}}, .vector_axis = NO_AXIS, .lanes = 1, .active = 1};
    Point point = point_moved(e, &start, NO_AXIS, 0);
    return evaluate_address(e, &point, access);
}

static LoopAddress slot_address(const Evaluator *e, Value slot) {
    return (LoopAddress){.array = e->arrays[TABLE], .index = loop_convert(e->f, slot, LOOP_INDEX), .lanes = 1};
}

void lower_first(Evaluator *e) {
    LoopFunction *f = e->f;
    int slots = e->kernel->accesses.items[TABLE]->tensor->shape.dims[0];
    Value cleared = loop_for(f, loop_index(f, 0), loop_index(f, slots), 4);
    loop_store(f, (LoopAddress){.array = e->arrays[TABLE], .index = cleared, .lanes = 4, .stride = 1},
               loop_splat(f, integer(f, EMPTY), 4));
    loop_end(f);

    Value position = loop_for(f, loop_index(f, 0), loop_index(f, shape_elements(&e->kernel->loops)), 1);
    Value key = loop_load(f, element(e, KEYS, position)), own = loop_convert(f, position, LOOP_I32);
    Value hash = loop_binary(f, LOOP_MUL, key, integer(f, GOLDEN_RATIO));
    Value next = loop_variable(f, loop_binary(f, LOOP_SHR, hash, integer(f, 32 - __builtin_ctz((unsigned)slots))));
    Value searching = loop_variable(f, loop_constant(f, (LoopType){LOOP_BOOL, 1}, 1));
    loop_while(f, searching);
    Value slot = loop_get(f, next), held = loop_load(f, slot_address(e, slot));
    Value first = loop_select(f, loop_binary(f, LOOP_EQ, held, integer(f, EMPTY)), own, held);
    loop_store(f, slot_address(e, slot), first);
    loop_store(f, element(e, RESULTS, position), first);
    Value first_key = loop_load(f, element(e, KEYS, loop_convert(f, first, LOOP_INDEX)));
    loop_set(f, searching, loop_binary(f, LOOP_NE, first_key, key));
    loop_set(f, next, loop_binary(f, LOOP_AND, loop_binary(f, LOOP_ADD, slot, integer(f, 1)), integer(f, slots - 1)));
    loop_end(f);
    loop_end(f);
}
