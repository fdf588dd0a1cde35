/* Adds terms to a kernel without repeating any. */
#include "codegen/schedule/fuse/fusion.h"

#include <string.h>

int intern_term(Arena *arena, Kernel *kernel, Term term) {
    term = term_placed(kernel, term);
    for (int t = 0; t < kernel->terms.count; t++) {
        const Term *known = &kernel->terms.items[t];
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): -0 and NaN must compare by their bits. */
        if (known->op == term.op && known->args[0] == term.args[0] && memcmp(known, &term, sizeof term) == 0) return t;
    }
    return kernel_add_term(arena, kernel, term);
}

int intern_load(Arena *arena, Kernel *kernel, const Access *load) {
    for (int t = 0; t < kernel->terms.count; t++) {
        const Term *term = &kernel->terms.items[t];
        if (term->kind != TERM_LOAD || term->after_reduction != (kernel->summand != NO_TERM)) continue;
        const Access *known = kernel->accesses.items[term->access];
        if (same_elements(known, load) && known->index == load->index && known->mask == load->mask &&
            known->after.items == load->after.items)
            return t;
    }
    Access *added = kernel_add_access(arena, kernel, load->tensor, load->at);
    added->index = load->index;
    added->mask = load->mask;
    added->after = load->after;
    return kernel_load_last(arena, kernel);
}

int intern_masked(Arena *arena, Kernel *kernel, int value, int mask) {
    const Term *term = &kernel->terms.items[value];
    if (mask == NO_TERM || (term->kind == TERM_LOAD && kernel->accesses.items[term->access]->mask == mask))
        return value;
    Term masked = term_new(TERM_MASKED, term->dtype);
    masked.args[0] = value;
    masked.args[1] = mask;
    return intern_term(arena, kernel, masked);
}
