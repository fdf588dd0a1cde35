/* Each form of load and store on every target. */
#include "machine.h"

#include <criterion/criterion.h>

TestSuite(memory, .timeout = 300);

typedef enum { ALL, CONSTANT_TAIL, LOADED_LANES, SCALAR_TRUE, SCALAR_FALSE, MASK_KINDS } MaskKind;

typedef struct {
    int stride;
    bool has_offsets, of_bytes;
    MaskKind mask;
} Form;

/* Each form has its own `stored`, whose accesses start in the middle, as those of `source` do. */
enum { SPAN = 256, MIDDLE = SPAN / 2, STRIDES = 5, FORMS = STRIDES * 4 * MASK_KINDS, UNTOUCHED = 0x55 };

typedef struct {
    int32_t offsets[16], enabled[16], source[SPAN];
    struct {
        int32_t loaded[16], stored[SPAN];
    } results[FORMS];
} Memory;

static Form form_number(int n) {
    static const int STRIDE[STRIDES] = {1, 0, -1, 2, 5};
    return (Form){STRIDE[n % STRIDES], n / STRIDES % 2, n / STRIDES / 2 % 2, n / STRIDES / 4};
}

static bool lane_is_on(const Memory *m, MaskKind kind, int lane, int lanes) {
    return kind == CONSTANT_TAIL ? lane < lanes - 1 : kind == LOADED_LANES ? m->enabled[lane] : kind != SCALAR_FALSE;
}

static Value mask_of(const Probe *p, MaskKind kind, int lanes) {
    Value last = loop_constant(p->f, (LoopType){LOOP_I32, 1}, lanes - 1);
    if (kind == ALL) return NO_VALUE;
    if (kind == CONSTANT_TAIL) return loop_binary(p->f, LOOP_LT, loop_lane_numbers(p->f, lanes), last);
    LoopAddress flags = run_of(p, p->wholes, NO_VALUE, 16 + (kind == SCALAR_FALSE), kind == LOADED_LANES ? lanes : 1);
    return loop_convert(p->f, loop_load(p->f, flags), LOOP_BOOL);
}

static LoopAddress address_of(const Probe *p, Form form, size_t byte_offset) {
    int lanes = p->target.lanes;
    LoopAddress address = form.of_bytes ? run_of(p, p->bytes, NO_VALUE, (int64_t)byte_offset + MIDDLE, lanes)
                                        : run_of(p, p->wholes, NO_VALUE, (int64_t)byte_offset / 4 + MIDDLE, lanes);
    address.stride = form.stride;
    address.offsets = form.has_offsets ? loop_load(p->f, run_of(p, p->wholes, NO_VALUE, 0, lanes)) : NO_VALUE;
    address.mask = mask_of(p, form.mask, lanes);
    return address;
}

static bool lanes_collide(Form form) { return form.stride == 0 && !form.has_offsets; }

static void copy_in_form(const Probe *p, int n) {
    Form form = form_number(n);
    Value value = loop_load(p->f, address_of(p, form, offsetof(Memory, source)));
    LoopAddress loaded = run_of(p, p->wholes, NO_VALUE, offsetof(Memory, results[n].loaded) / 4, p->target.lanes);
    loop_store(p->f, loaded, loop_convert(p->f, value, LOOP_I32));
    if (!lanes_collide(form)) loop_store(p->f, address_of(p, form, offsetof(Memory, results[n].stored)), value);
}

static void expect_copy(Memory *m, int n, int lanes) {
    Form form = form_number(n);
    for (int lane = 0; lane < lanes; lane++) {
        int at = MIDDLE + lane * form.stride + (form.has_offsets ? m->offsets[lane] : 0);
        bool on = lane_is_on(m, form.mask, lane, lanes);
        int32_t value = form.of_bytes ? ((uint8_t *)m->source)[at] : m->source[at];
        m->results[n].loaded[lane] = on ? value : 0;
        if (!on || lanes_collide(form)) continue;
        if (form.of_bytes) ((uint8_t *)m->results[n].stored)[at] = (uint8_t)value;
        else m->results[n].stored[at] = value;
    }
}

static void check_forms(const Target *target) {
    Arena arena = {0};
    Probe probe = probe_new(&arena, target);
    Memory *memory = memset(NEW(&arena, Memory, 1), UNTOUCHED, sizeof *memory);
    for (int i = 0; i < SPAN; i++) memory->source[i] = (int32_t)hash_words(i, 1);
    for (int i = 0; i < 16; i++) {
        memory->offsets[i] = 3 * i - 20;
        memory->enabled[i] = i % 3 != 1;
    }
    Memory *expected = arena_copy(&arena, memory, sizeof *memory);
    for (int n = 0; n < FORMS; n++) {
        copy_in_form(&probe, n);
        expect_copy(expected, n, target->lanes);
    }
    probe_run(&probe, memory, sizeof *memory);
    for (int n = 0; n < FORMS; n++)
        cr_expect_arr_eq(&memory->results[n], &expected->results[n], sizeof *memory->results, "%s: form %d",
                         target->name, n);
    arena_free(&arena);
}

Test(memory, every_stride_offset_and_mask_touches_the_right_elements) {
    Target target;
    for (int i = 0; runnable_target(i, &target); i++) check_forms(&target);
}
