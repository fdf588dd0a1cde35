#include "codegen/lower/widen.h"

static EncodedForm form_of(const Access *access) {
    return encoded_form(access->tensor->layout->encoding, &access->tensor->shape);
}

static Affine input_coordinate(const Access *access) {
    const Shape *shape = &access->tensor->shape;
    Affine input = {0};
    for (int d = shape->rank - 1, stride = 1; d > 0; stride *= shape->dims[d--])
        affine_add(&input, &access->at[d], stride);
    return input;
}

int positions_in_word(const Access *access, int axis) {
    return access_is_encoded(access) && input_coordinate(access).scale[axis] == 1 ? form_of(access).per_word : 1;
}

/* Where a point's inputs lie. Each is a scalar, or a vector if the lanes have different inputs. */
typedef struct {
    Value scale, word; /* distances from the first word of the output */
    Value field;       /* an i32: its number in the word */
} Place;

/* An aligned point has a constant field, and shares the rest with its neighbours. */
static Place place_of(Evaluator *e, Point *point, const Access *access) {
    LoopFunction *f = e->f;
    EncodedForm form = form_of(access);
    Affine coordinate = input_coordinate(access);
    Position position = coordinate_position(e, point, &coordinate);
    int indexed = access->index == NO_TERM ? 0 : coordinate.scale[INDEX_AXIS];
    bool is_plain =
        !indexed && (point->lanes == 1 || point->vector_axis == NO_AXIS || !coordinate.scale[point->vector_axis]);
    bool is_aligned = is_plain && position.align % form.per_word == 0;
    int64_t known_field = is_aligned ? position.offset & (form.per_word - 1) : 0;
    position.offset -= known_field;
    Value input = is_plain ? position_value(f, position) : coordinate_value(e, point, &coordinate);
    if (indexed)
        input = loop_binary(f, LOOP_ADD, input, loop_by(f, evaluate_term(e, point, access->index), LOOP_MUL, indexed));

    Value group =
        form.groups > 1 ? loop_by(f, input, LOOP_SHR, __builtin_ctz(I4_GROUP)) : loop_by(f, input, LOOP_MUL, 0);
    Value words_before = loop_binary(f, LOOP_ADD, loop_by(f, input, LOOP_SHR, __builtin_ctz((unsigned)form.per_word)),
                                     loop_by(f, group, LOOP_ADD, form.scale_words));
    return (Place){.scale = loop_by(f, group, LOOP_MUL, (double)form.group_words * ENCODED_PANEL),
                   .word = loop_by(f, words_before, LOOP_MUL, ENCODED_PANEL),
                   .field = is_aligned ? loop_constant(f, (LoopType){LOOP_I32, 1}, (double)known_field)
                                       : loop_by(f, loop_convert(f, input, LOOP_I32), LOOP_AND, form.per_word - 1)};
}

/* Moves a field to the top of its word, with zeros below. */
static Value field_at_top(LoopFunction *f, Value word, Value field, int bits) {
    Value shift = loop_by(f, loop_by(f, field, LOOP_MUL, -bits), LOOP_ADD, WORD_BITS - bits);
    return loop_by(f, loop_binary(f, LOOP_SHL, word, shift), LOOP_AND, -(1 << (WORD_BITS - bits)));
}

/* An f16's exponent has 3 bits fewer than an f32's, and a bias of 112 less. Taken for a normal number, a subnormal one
   comes out halfway between itself and the least normal number. No step makes a subnormal f32, which may be flushed. */
static Value f16_value(LoopFunction *f, Value top) {
    Value size = loop_by(f, loop_by(f, loop_by(f, top, LOOP_AND, INT32_MAX), LOOP_SHR, 3), LOOP_ADD, 112 << 23);
    Value normal = loop_reinterpret(f, size, LOOP_F32);
    Value subnormal = loop_by(f, loop_binary(f, LOOP_ADD, normal, normal), LOOP_SUB, 0x1p-14);
    size = loop_reinterpret(f, loop_binary(f, LOOP_MIN, normal, subnormal), LOOP_I32);
    return loop_reinterpret(f, loop_binary(f, LOOP_OR, size, loop_by(f, top, LOOP_AND, INT32_MIN)), LOOP_F32);
}

/* A masked load gives a word of zeros, which stands for 0 in every encoding. */
Value load_widened(Evaluator *e, Point *point, int access, Value enabled) {
    LoopFunction *f = e->f;
    const Access *load = e->kernel->accesses.items[access];
    Place place = place_of(e, point, load);
    Value word = load_shared(e, access, evaluate_address_after(e, point, access, place.word), enabled);
    Value top = field_at_top(f, word, place.field, form_of(load).bits);
    if (load->tensor->layout->encoding == ENCODING_BF16) return loop_reinterpret(f, top, LOOP_F32);
    if (load->tensor->layout->encoding == ENCODING_F16) return f16_value(f, top);
    Value scale = load_shared(e, access, evaluate_address_after(e, point, access, place.scale), enabled);
    return loop_binary(f, LOOP_MUL, loop_convert(f, top, LOOP_F32), loop_reinterpret(f, scale, LOOP_F32));
}
