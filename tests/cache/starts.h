/* Opens small programs in a folder with an empty cache, and tells how much work each start did. */
#ifndef NNC_TESTS_CACHE_STARTS_H
#define NNC_TESTS_CACHE_STARTS_H

#include "frontend/instance/instance.h"
#include "tests/data/files.h"

#include <glob.h>

#define CACHE_SUITE(name) TestSuite(name, .init = enter_empty_cache, .fini = leave_scratch, .timeout = 240)

void enter_empty_cache(void);
/* The caller frees it. */
glob_t cache_files(void);
int cache_file_count(void);

/* Writes model.lua, whose entry `get` gives what the function `value` does. `code` defines that. */
void put_model(const char *code);

typedef enum { COMPILED, TRACED, RECALLED } Work;

typedef struct {
    Work work;
    float value;
} Start;

/* Opens model.lua in a new Lua state, and runs `get`. `define` may be NULL. */
Start start_with(InstanceOptions options, const char *define);
Start start(void);

#define EXPECT_START(made, expected_work, expected_value)                                                              \
    do {                                                                                                               \
        Start started = made;                                                                                          \
        cr_expect_eq(started.work, expected_work, "the work was %d", started.work);                                    \
        cr_expect_eq(started.value, expected_value, "the value was %g", started.value);                                \
    } while (0)

#endif
