/* Building a sample, and judging what the runtime made of it. */
#ifndef NNC_TESTS_PROPERTY_COMPILED_H
#define NNC_TESTS_PROPERTY_COMPILED_H

#include "codegen/plan/build.h"
#include "runtime/host.h"
#include "tests/property/sample.h"

/* `target` is NULL for the reference interpreter. */
Build *build_sample(Sample *sample, const Target *target);
Outcome read_outcome(Sample *sample, nnc_model *model, bool accepted);
/* A failure prints the graph and its schedule. */
void expect_agreement(const Sample *sample, const Build *build, const Outcome *expected, const Outcome *found);

#endif
