/* Plans in the cache, each with its machine code or its OpenCL source. */
#ifndef NNC_CODEGEN_PLANS_H
#define NNC_CODEGEN_PLANS_H

#include "codegen/jit/cache.h"
#include "codegen/plan/build.h"

/* All that decides a plan, given the compiler. */
typedef struct {
    Digest traced; /* the program_digest */
    const char *name;
    const Target *target;
    int processes;
} PlanSource;

bool plans_key(const PlanSource *source, Digest *key, Error *error);

/* The build has no schedules or functions, and lives in the program's arena, as does `image`. The program gets the
   variables that it had when the plan was kept. NULL if the cache has no such plan. */
Build *plans_fetch(Digest key, const Target *target, Program *program, Bytes *image);
/* `image` is empty on OpenCL. */
void plans_keep(Digest key, const Build *build, const Program *program, Bytes image);

#endif
