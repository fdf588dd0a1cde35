/* No change that a script can see meets an old plan, and no script can tell that a trace was skipped. */
#include "tests/cache/starts.h"

#include <stdlib.h>
#include <string.h>

CACHE_SUITE(scripts);

/* All that the models below may read. */
static void set_world(int number) {
    char text[32];
    snprintf(text, sizeof text, "%d", number);
    setenv("NUMBER", text, true);
    put_text("number.txt", text);
    snprintf(text, sizeof text, "return %d", number);
    put_text("number.lua", text);
}

/* The model gives 1 or 2, as the world has it. `warm` is what a start costs when that has not changed. */
static void expect_to_follow_the_world(const char *code, Work warm) {
    put_model(code);
    for (int round = 0; round < 2; round++)
        for (int number = 1; number <= 2; number++) {
            set_world(number);
            Start made = start();
            cr_expect_eq(made.value, number, "%s", code);
            cr_expect(round == 0 || made.work == warm, "the work was %d for %s", made.work, code);
        }
}

static const char *const READINGS[] = {"tonumber(os.getenv 'NUMBER')",
                                       "tonumber(io.lines 'number.txt'())",
                                       "dofile 'number.lua'",
                                       "loadfile 'number.lua'()",
                                       "(require 'number')",
                                       "io.popen 'cat number.txt':read 'n'",
                                       "load 'return tonumber(os.getenv \"NUMBER\")'()"};

Test(scripts, what_the_top_level_reads_is_followed_without_tracing) {
    for (int k = 0; k < COUNT(READINGS); k++) {
        char code[256];
        snprintf(code, sizeof code, "local n = %s function value() return n end", READINGS[k]);
        expect_to_follow_the_world(code, RECALLED);
    }
}

Test(scripts, a_function_that_reads_anything_is_traced_each_time) {
    for (int k = 0; k < COUNT(READINGS); k++) {
        char code[256];
        snprintf(code, sizeof code, "function value() return %s end", READINGS[k]);
        expect_to_follow_the_world(code, TRACED);
    }
    static const char *const INDIRECT[] = {
        "local file = io.open 'number.txt' function value() file:seek 'set' return file:read 'n' end",
        "function value() return tonumber(select(2, pcall(os.getenv, 'NUMBER'))) end",
        "function value() return tonumber((('NUMBER'):gsub('.+', os.getenv))) end",
        "local t = setmetatable({}, { __call = function() return os.getenv 'NUMBER' end })\n"
        "function value() return tonumber(t()) end",
        "local n = tonumber(os.getenv 'NUMBER')\n"
        "value = coroutine.wrap(function() while true do coroutine.yield(n + 0) end end)",
        "local words = os.getenv 'NUMBER':rep(9):gmatch '.' function value() return tonumber(words()) end",
        "debug.sethook(function() end, '', 1000) function value() return tonumber(os.getenv 'NUMBER') end"};
    for (int k = 0; k < COUNT(INDIRECT); k++) expect_to_follow_the_world(INDIRECT[k], TRACED);
}

Test(scripts, a_change_counts_wherever_it_is_kept) {
    static const char *const PLACES[] = {
        "N = n function value() return N end",
        "string.n = n function value() return ('').n end",
        "debug.setmetatable(0, { __index = { n = n } }) function value() return (0).n end",
        "local t = setmetatable({}, { __index = { deep = { n } } }) function value() return t.deep[1] end",
        "local t = { [n] = true } function value() return (next(t)) end",
        "local t = { [{ n }] = true } function value() return next(t)[1] end",
        "local t = n == 1 and { a = 1, b = 2 } or { a = 2, b = 1 } function value() return t.a end",
        "local a = {} local b = n == 1 and a or {} function value() return a == b and 1 or 2 end",
        "local x = n == 1 and 0 or 0.0 function value() return math.type(x) == 'integer' and 1 or 2 end",
        "local x = n == 1 and 0.0 or -0.0 function value() return 1 / x > 0 and 1 or 2 end",
        "local pick = n == 1 and math.min or math.max function value() return pick(1, 2) end",
        "value = n == 1 and function() return 1 end or function() return 2 end",
        "function value() for digit in tostring(n):gmatch '.' do return tonumber(digit) end end",
        "local kept = nnc.tensor { n } function value() return kept end",
        "local layer = nnc.nn.Module { n = n, forward = function(self) return self.n end } value = layer"};
    for (int k = 0; k < COUNT(PLACES); k++) {
        char code[256];
        snprintf(code, sizeof code, "local n = tonumber(os.getenv 'NUMBER') %s", PLACES[k]);
        expect_to_follow_the_world(code, RECALLED);
    }
}

Test(scripts, the_clock_and_addresses_stop_a_trace_from_being_skipped) {
    static const char *const CALLS[] = {"os.time()",
                                        "os.clock()",
                                        "math.randomseed()",
                                        "tostring({})",
                                        "('%s'):format(next)",
                                        "('%p'):format('text')",
                                        "collectgarbage 'count'"};
    for (int k = 0; k < COUNT(CALLS); k++) {
        char code[256];
        snprintf(code, sizeof code, "function value() local _ = %s return 1 end", CALLS[k]);
        put_model(code);
        start();
        cr_expect_eq(start().work, TRACED, "%s", CALLS[k]);
    }
    put_model("function value() math.randomseed(3) return #tostring(math.random(9)) + #('%d'):format(10) end");
    EXPECT_START(start(), COMPILED, 3);
    EXPECT_START(start(), RECALLED, 3);
}

Test(scripts, an_edit_or_a_define_counts_and_a_comment_costs_only_a_trace) {
    put_model("function value() return nnc.args.n or 1 end");
    EXPECT_START(start(), COMPILED, 1);
    EXPECT_START(start_with((InstanceOptions){.use_cache = true}, "n=2"), COMPILED, 2);
    EXPECT_START(start_with((InstanceOptions){.use_cache = true}, "n=2"), TRACED, 2); /* to see that it is read */
    put_model("function value() return nnc.args.n or 3 end");
    EXPECT_START(start(), COMPILED, 3);
    put_model("-- Three.\nfunction value() return nnc.args.n or 3 end");
    EXPECT_START(start(), TRACED, 3);
    EXPECT_START(start(), RECALLED, 3);
}

Test(scripts, a_state_too_large_for_a_fingerprint_is_traced) {
    put_model("local t, shared = {}, {} for k = 1, 600000 do t[k] = shared end function value() return #t end");
    EXPECT_START(start(), COMPILED, 600000);
    EXPECT_START(start(), TRACED, 600000);
}

static void expect_recall(const char *path) {
    for (int warm = 0; warm < 2; warm++) {
        Error error;
        Arena arena = {0};
        Script *script = script_open(NULL, 0, &error);
        script_use_cache(script);
        const Definition *definition = script_load(script, path, &error);
        cr_assert(definition, "%s", error.message);
        TraceRequest requests[] = {{"train", definition->batch}, {"predict", 1}};
        Program program = {.arena = &arena};
        Recollection found;
        cr_expect_eq(definition_recall(definition, requests, COUNT(requests), &found), warm, "%s", path);
        cr_assert(definition_trace(definition, requests, COUNT(requests), &program, &error), "%s", error.message);
        cr_expect(!warm || found.digest == program_digest(&program), "%s", path);
        script_close(script);
        arena_free(&arena);
    }
}

/* It fails when the library comes to change something outside its notes while it traces. */
Test(scripts, the_librarys_layers_losses_and_optimizers_are_pure) {
    glob_t found = {0};
    cr_assert_eq(glob(NNC_SOURCE_DIR "/tests/conformance/cases/*/model.lua", 0, NULL, &found), 0);
    cr_assert_eq(glob(NNC_SOURCE_DIR "/tests/bench/workloads/*.lua", GLOB_APPEND, NULL, &found), 0);
    for (size_t k = 0; k < found.gl_pathc; k++) expect_recall(found.gl_pathv[k]);
    globfree(&found);
}

static const char *printed_by_driver(const char *flags) {
    char line[256];
    snprintf(line, sizeof line, "'%s/nnc' run --threads 1 %s driver.lua >printed.txt 2>&1", NNC_BINARY_DIR, flags);
    cr_assert_eq(system(line), 0, "%s", contents_of("printed.txt").data);
    return contents_of("printed.txt").data;
}

/* Cold, warm, without the cache, and then with each entry of the cache missing in turn. Returns what it prints. */
static const char *expect_same_always(const char *driver) {
    put_text("driver.lua", driver);
    const char *cold = printed_by_driver("");
    cr_expect_str_eq(printed_by_driver(""), cold);
    cr_expect_str_eq(printed_by_driver("--no-cache"), cold);
    glob_t found = cache_files();
    for (size_t k = 0; k < found.gl_pathc; k++) {
        remove(found.gl_pathv[k]);
        cr_expect_str_eq(printed_by_driver(""), cold);
    }
    globfree(&found);
    return cold;
}

Test(scripts, a_drivers_random_numbers_and_a_rejections_reason_do_not_depend_on_the_cache) {
    put_text("root.lua", "local nnc = require 'nnc'\n"
                         "local function root(b) return b.x:sqrt() end\n"
                         "return nnc.program { batch = 1, entries = {\n"
                         "  predict = { inputs = { x = nnc.f32() }, run = root } } }");
    const char *printed = expect_same_always("local program = require('nnc').load 'root.lua'\n"
                                             "print(math.random(0))\n"
                                             "local instance = program:open()\n"
                                             "print(math.random(0))\n"
                                             "print(instance:run('predict', { x = { -1 } }))\n"
                                             "print(math.random(0))");
    cr_expect(strstr(printed, "sqrt at root.lua:2"), "%s", printed);
}

Test(scripts, what_a_traced_function_prints_or_changes_is_never_lost) {
    put_model("function value() print 'traced' return 1 end");
    cr_expect_str_eq(expect_same_always("require('nnc').load('model.lua'):open()"), "traced\n");
    put_model("function value() SEEN = 'changed' return 1 end");
    cr_expect_str_eq(expect_same_always("require('nnc').load('model.lua'):open() print(SEEN)"), "changed\n");
}

Test(scripts, a_program_is_compiled_as_it_stands_when_it_is_opened) {
    put_model("function value() return SCALE or 1 end");
    const char *printed = expect_same_always("local program = require('nnc').load 'model.lua'\n"
                                             "print(program:open():run('get').output)\n"
                                             "SCALE = 2\n"
                                             "print(program:open():run('get').output)");
    cr_expect_str_eq(printed, "1.0\n2.0\n");
}

Test(scripts, a_warm_start_traces_for_a_warning_only_if_it_is_due) {
    put_model(
        "local y = nnc.tensor { 0.5, tonumber(nnc.args.y) }\n"
        "value = function() return 7 + 0 * nnc.loss.bce_with_logits(nnc.zeros(2), y * (1 + 0 * nnc.rand(2))) end");
    InstanceOptions options = {.use_cache = true};
    EXPECT_START(start_with(options, "y=1"), COMPILED, 7);
    EXPECT_START(start_with(options, "y=1"), RECALLED, 7);
    EXPECT_START(start_with(options, "y=3"), COMPILED, 7);
    EXPECT_START(start_with(options, "y=3"), TRACED, 7);
}
