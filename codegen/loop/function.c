/* A function's list of instructions: numbering its values, and its blocks. */
#include "codegen/loop/code.h"
#include "ir/support/table.h"

#include <assert.h>
#include <string.h>

_Static_assert(sizeof(Instruction) == 32, "an instruction has no padding");

LoopFunction *loop_function(Arena *arena, const Target *target, const char *name) {
    LoopFunction *f = NEW(arena, LoopFunction, 1);
    *f = (LoopFunction){.arena = arena, .target = *target, .name = name};
    PUSH(arena, f->code, (Instruction){.code = CODE_NOTHING});
    PUSH(arena, f->block_of, 0);
    PUSH(arena, f->ended, false);
    PUSH(arena, f->open, (Block){BLOCK_WRITTEN, 0});
    return f;
}

LoopType loop_type(const LoopFunction *f, Value value) {
    const Instruction *in = instruction_of(f, value);
    return (LoopType){in->scalar, in->lanes};
}

void loop_note(LoopFunction *f, const char *line) {
    EACH (note, f->notes)
        if (strcmp(*note, line) == 0) return;
    PUSH(f->arena, f->notes, arena_copy(f->arena, line, strlen(line) + 1));
}

static bool is_numbered(const Instruction *in) { return in->code <= CODE_CALL && in->code != CODE_ARRAY; }
static bool in_scope(const LoopFunction *f, Value value) { return !f->ended.items[f->block_of.items[value]]; }

/* Where the instruction's newest equal is, or else an empty slot. */
static Value *slot_for(const LoopFunction *f, const Instruction *in) {
    for (uint64_t i = hash_bytes(0, in, sizeof *in);; i++) {
        Value *slot = &f->numbered[i & (uint64_t)(f->numbered_capacity - 1)];
        if (!*slot || memcmp(instruction_of(f, *slot), in, sizeof *in) == 0) return slot;
    }
}

static void grow_numbering(LoopFunction *f) {
    f->numbered_capacity = f->numbered_capacity ? 4 * f->numbered_capacity : 256;
    f->numbered = NEW(f->arena, Value, f->numbered_capacity);
    for (Value v = 1; v < f->code.count; v++)
        if (is_numbered(instruction_of(f, v)) && in_scope(f, v)) *slot_for(f, instruction_of(f, v)) = v;
}

Value loop_append(LoopFunction *f, Instruction instruction) {
    for (int k = 0; k < MAX_OPERANDS; k++) assert(in_scope(f, instruction.args[k]));
    if (instruction.code >= CODE_STORE && f->dropped_depth) return NO_VALUE;
    if (is_numbered(&instruction)) {
        if (2 * f->code.count >= f->numbered_capacity) grow_numbering(f);
        Value *slot = slot_for(f, &instruction);
        if (*slot && in_scope(f, *slot)) return *slot;
        *slot = f->code.count;
    }
    PUSH(f->arena, f->block_of, instruction.code <= CODE_ITEM ? 0 : f->open.items[f->open.count - 1].id);
    return PUSH(f->arena, f->code, instruction);
}

int *loop_count_uses(Arena *arena, const LoopFunction *f) {
    int *uses = NEW(arena, int, f->code.count);
    uses[f->result]++;
    for (Value v = f->code.count - 1; v > 0; v--) {
        const Instruction *in = instruction_of(f, v);
        if (in->code >= CODE_STORE) uses[v]++;
        for (int k = 0; k < MAX_OPERANDS && uses[v]; k++) uses[in->args[k]]++;
    }
    return uses;
}

const Target *loop_target(const LoopFunction *f) { return &f->target; }

Value loop_argument(LoopFunction *f, LoopSpace space, LoopScalar element) {
    assert(space == SPACE_ARENA || space == SPACE_SCRATCH);
    return loop_append(f, (Instruction){CODE_ARGUMENT, space, element, 1, .number = f->argument_count++});
}

Value loop_array(LoopFunction *f, LoopSpace space, LoopScalar element, int length) {
    assert(space == SPACE_PRIVATE || space == SPACE_GROUP);
    return loop_append(f, (Instruction){CODE_ARRAY, space, element, 1, .number = length});
}

Value loop_tile(LoopFunction *f) { return loop_append(f, (Instruction){CODE_TILE, .scalar = LOOP_INDEX, .lanes = 1}); }

Value loop_item(LoopFunction *f) {
    if (f->target.group_size <= 1) return loop_index(f, 0);
    return loop_append(f, (Instruction){CODE_ITEM, .scalar = LOOP_INDEX, .lanes = 1});
}

Value loop_variable(LoopFunction *f, Value initial) {
    LoopType type = loop_type(f, initial);
    return loop_append(f, (Instruction){CODE_VARIABLE, 0, type.scalar, type.lanes, .args = {initial}});
}

Value loop_get(LoopFunction *f, Value variable) {
    assert(instruction_of(f, variable)->code == CODE_VARIABLE);
    LoopType type = loop_type(f, variable);
    return loop_append(f, (Instruction){CODE_GET, 0, type.scalar, type.lanes, .args = {variable}});
}

void loop_set(LoopFunction *f, Value variable, Value value) {
    LoopType type = loop_type(f, variable);
    assert(instruction_of(f, variable)->code == CODE_VARIABLE && loop_type(f, value).scalar == type.scalar);
    loop_append(f, (Instruction){CODE_SET, .args = {variable, loop_splat(f, value, type.lanes)}});
}

static void open_block(LoopFunction *f, BlockKind kind) {
    int id = PUSH(f->arena, f->ended, false);
    PUSH(f->arena, f->open, (Block){kind, id});
    f->dropped_depth += kind == BLOCK_DROPPED;
}

static BlockKind close_block(LoopFunction *f) {
    assert(f->open.count > 1);
    Block block = f->open.items[--f->open.count];
    f->ended.items[block.id] = true;
    f->dropped_depth -= block.kind == BLOCK_DROPPED;
    return block.kind;
}

Value loop_for(LoopFunction *f, Value start, Value end, int64_t step) {
    return loop_for_unrolled(f, start, end, step, 0);
}

Value loop_for_unrolled(LoopFunction *f, Value start, Value end, int64_t step, int copies) {
    assert(copies >= 0 && copies <= UINT8_MAX);
    assert(step > 0 && loop_type(f, start).scalar == LOOP_INDEX && loop_type(f, end).scalar == LOOP_INDEX);
    int64_t length = 0;
    if (f->dropped_depth || (loop_known(f, loop_binary(f, LOOP_SUB, end, start), &length) && length <= step)) {
        open_block(f, length > 0 ? BLOCK_INLINED : BLOCK_DROPPED);
        return start;
    }
    open_block(f, BLOCK_WRITTEN);
    return loop_append(f, (Instruction){CODE_FOR, (uint8_t)copies, LOOP_INDEX, 1, {start, end}, step});
}

void loop_while(LoopFunction *f, Value bool_variable) {
    assert(instruction_of(f, bool_variable)->code == CODE_VARIABLE);
    loop_append(f, (Instruction){CODE_WHILE, .args = {bool_variable}});
    open_block(f, BLOCK_WRITTEN);
}

void loop_if(LoopFunction *f, Value condition) {
    assert(loop_type(f, condition).scalar == LOOP_BOOL && loop_type(f, condition).lanes == 1);
    int64_t holds = 0;
    bool known = loop_known(f, condition, &holds);
    if (!known) loop_append(f, (Instruction){CODE_IF, .args = {condition}});
    open_block(f, !known ? BLOCK_WRITTEN : holds ? BLOCK_INLINED : BLOCK_DROPPED);
}

void loop_else(LoopFunction *f) {
    BlockKind kind = close_block(f);
    if (kind == BLOCK_WRITTEN) loop_append(f, (Instruction){.code = CODE_ELSE});
    open_block(f, kind == BLOCK_WRITTEN ? kind : kind == BLOCK_DROPPED ? BLOCK_INLINED : BLOCK_DROPPED);
}

void loop_end(LoopFunction *f) {
    if (close_block(f) == BLOCK_WRITTEN) loop_append(f, (Instruction){.code = CODE_END});
}

void loop_barrier(LoopFunction *f) {
    if (f->target.group_size != 1) loop_append(f, (Instruction){.code = CODE_BARRIER});
}

void loop_arena_barrier(LoopFunction *f) {
    if (f->target.group_size != 1) loop_append(f, (Instruction){.code = CODE_BARRIER, .number = true});
}
