#include "tests/cache/starts.h"

#include "frontend/instance/explain.h"

#include <stdlib.h>

void enter_empty_cache(void) {
    enter_scratch();
    setenv("NNC_CACHE_DIR", "deep/cache", true);
}

glob_t cache_files(void) {
    glob_t found = {0};
    glob("deep/cache/*", 0, NULL, &found);
    return found;
}

int cache_file_count(void) {
    glob_t found = cache_files();
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

void put_model(const char *code) {
    Arena arena = {0};
    put_text("model.lua", arena_format(&arena,
                                       "local nnc = require 'nnc'\n"
                                       "local value\n"
                                       "%s\n"
                                       "local function get() return (nnc.zeros(1) + value()):sum() end\n"
                                       "return nnc.program { entries = { get = { run = get } } }\n",
                                       code));
    arena_free(&arena);
}

Start start_with(InstanceOptions options, const char *define) {
    Error error;
    Script *script = script_open(&define, define != NULL, &error);
    cr_assert(script, "%s", error.message);
    if (options.use_cache) script_use_cache(script);
    const Definition *definition = script_load(script, "model.lua", &error);
    cr_assert(definition, "%s", error.message);
    options.threads = options.threads ? options.threads : 1;
    Instance *instance = instance_open(definition, (TraceRequests){&(TraceRequest){"get", 0}, 1, 1}, options, &error);
    cr_assert(instance, "%s", error.message);

    cr_assert_eq(nnc_run(instance->model, "get", 0), NNC_OK);
    voice_doubts(instance, "get", 0);
    const Program *traced = instance->traced_late ? instance->traced_late : &instance->program;
    Start made = {.work = instance->was_compiled ? COMPILED : traced->graphs.count ? TRACED : RECALLED};
    cr_assert_eq(nnc_read(instance->model, "output", &made.value, sizeof made.value), NNC_OK);
    instance_close(instance);
    script_close(script);
    return made;
}

Start start(void) { return start_with((InstanceOptions){.use_cache = true}, NULL); }
