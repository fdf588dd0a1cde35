/* A compiled program as source text that is both C and C++. The caller checks `out` for write errors. */
#ifndef NNC_CODEGEN_EMIT_H
#define NNC_CODEGEN_EMIT_H

#include "codegen/jit/native.h"

/* One script, built for several targets. */
typedef struct {
    const char *name;               /* a C identifier */
    const nnc_plan_tensor *tensors; /* those of every build, with their `initial` values */
    uint32_t tensor_count;
    LIST(NativeUnit) units; /* best first, and the CPU's before OpenCL's, which have no `prefix` */
} Bundle;

/* NAME.h, which lists the entries and tensors in a comment. */
void emit_header(const Bundle *bundle, FILE *out);
/* NAME.c */
void emit_source(const Bundle *bundle, FILE *out);

/* Any bytes, as they may stand inside a string literal or a comment. */
void emit_escaped(const char *text, size_t size, FILE *out);

#endif
