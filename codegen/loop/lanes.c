/* Constants, and moving values between lanes. */
#include "codegen/loop/code.h"

#include <assert.h>
#include <string.h>

float float_of_bits(int64_t bits) {
    int32_t word = (int32_t)bits;
    float number = 0;
    memcpy(&number, &word, sizeof number);
    return number;
}

int64_t bits_of_float(float number) {
    int32_t word = 0;
    memcpy(&word, &number, sizeof word);
    return word;
}

static int64_t wrap(LoopScalar scalar, int64_t number) {
    switch (scalar) {
    case LOOP_INDEX: return number;
    case LOOP_BOOL: return number != 0;
    case LOOP_U8: return (uint8_t)number;
    default: return (int32_t)number;
    }
}

static Value uniform(LoopFunction *f, LoopType type, int64_t number) {
    return loop_append(f,
                       (Instruction){CODE_CONSTANT, 0, type.scalar, type.lanes, .number = wrap(type.scalar, number)});
}

Value loop_index(LoopFunction *f, int64_t number) { return uniform(f, (LoopType){LOOP_INDEX, 1}, number); }

Value loop_constant(LoopFunction *f, LoopType type, double number) {
    return uniform(f, type, type.scalar == LOOP_F32 ? bits_of_float((float)number) : (int64_t)number);
}

Value loop_vector(LoopFunction *f, LoopType type, const Lanes *lanes) {
    Lanes wrapped = {0};
    bool same = true;
    for (int i = 0; i < type.lanes; i++) {
        wrapped.at[i] = wrap(type.scalar, lanes->at[i]);
        same &= wrapped.at[i] == wrapped.at[0];
    }
    if (same) return uniform(f, type, wrapped.at[0]);
    int found = 0;
    while (found < f->vectors.count && memcmp(&f->vectors.items[found], &wrapped, sizeof wrapped) != 0) found++;
    if (found == f->vectors.count) PUSH(f->arena, f->vectors, wrapped);
    return loop_append(f, (Instruction){CODE_VECTOR, 0, type.scalar, type.lanes, .number = found});
}

Value loop_lane_numbers(LoopFunction *f, int lanes) {
    Lanes numbers = {0};
    for (int i = 0; i < lanes; i++) numbers.at[i] = i;
    return loop_vector(f, (LoopType){LOOP_I32, lanes}, &numbers);
}

bool loop_known(const LoopFunction *f, Value value, int64_t *number) {
    const Instruction *in = instruction_of(f, value);
    if (in->code != CODE_CONSTANT || in->scalar == LOOP_F32) return false;
    *number = in->number;
    return true;
}

bool loop_lanes(const LoopFunction *f, Value value, Lanes *lanes) {
    const Instruction *in = instruction_of(f, value);
    if (!is_constant(in)) return false;
    for (int i = 0; i < in->lanes; i++)
        lanes->at[i] = in->code == CODE_VECTOR ? f->vectors.items[in->number].at[i] : in->number;
    return true;
}

Value loop_splat(LoopFunction *f, Value value, int lanes) {
    Instruction in = *instruction_of(f, value);
    if (in.lanes > 1 || lanes == 1) return value;
    assert(in.code != CODE_NOTHING && in.scalar != LOOP_INDEX);
    if (in.code == CODE_CONSTANT) return uniform(f, (LoopType){in.scalar, lanes}, in.number);
    return loop_append(f, (Instruction){CODE_SPLAT, 0, in.scalar, lanes, .args = {value}});
}

Value loop_lane(LoopFunction *f, Value vector, int lane) {
    Instruction in = *instruction_of(f, vector);
    Lanes known = {0};
    if (in.lanes == 1) return vector;
    assert(lane >= 0 && lane < in.lanes);
    if (in.code == CODE_SPLAT) return in.args[0];
    if (loop_lanes(f, vector, &known)) return uniform(f, (LoopType){in.scalar, 1}, known.at[lane]);
    return loop_append(f, (Instruction){CODE_LANE, 0, in.scalar, 1, {vector}, lane});
}

Value loop_shuffle(LoopFunction *f, Value a, Value b, const int *picks, int lanes) {
    if (!b) b = a;
    LoopType type = loop_type(f, a);
    assert(type.scalar == loop_type(f, b).scalar && type.lanes == loop_type(f, b).lanes);
    if (lanes == 1) return loop_lane(f, picks[0] < type.lanes ? a : b, picks[0] % type.lanes);

    /* Scalars take part as vectors of two. */
    int width = type.lanes == 1 ? 2 : type.lanes;
    Lanes order = {0}, known[2] = {0}, folded = {0};
    bool constant = loop_lanes(f, a, &known[0]) && loop_lanes(f, b, &known[1]), unmoved = lanes == type.lanes;
    for (int i = 0; i < lanes; i++) {
        assert(picks[i] >= 0 && picks[i] < 2 * type.lanes);
        order.at[i] = picks[i] * width / type.lanes;
        folded.at[i] = known[picks[i] >= type.lanes].at[picks[i] % type.lanes];
        unmoved &= picks[i] == i;
    }
    if (unmoved) return a;
    if (constant) return loop_vector(f, (LoopType){type.scalar, lanes}, &folded);
    a = loop_splat(f, a, width);
    b = loop_splat(f, b, width);
    Value chosen = loop_vector(f, (LoopType){LOOP_I32, lanes}, &order);
    return loop_append(f, (Instruction){CODE_SHUFFLE, 0, type.scalar, lanes, .args = {a, b, chosen}});
}
