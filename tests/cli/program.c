#include "tests/cli/program.h"

#include "runtime/checkpoint/safetensors.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static json_t *kept; /* Criterion runs each test in a process of its own */

void put_table(const char *path, int rows) {
    FILE *file = fopen(path, "w");
    cr_assert(file);
    fputs("id,a,b,kind\n", file);
    for (int row = 0; row < rows; row++) {
        int b = row * 7 % 10;
        fprintf(file, "r%d,%d,%d,%s\n", row, row, b, b < 5 ? "low" : "high");
    }
    cr_assert_eq(fclose(file), 0);
}

void enter_workshop(void) {
    enter_scratch();
    kept = json_array();
    setenv("NNC_CACHE_DIR", NNC_BINARY_DIR "/cache/nnc", true);
    cr_assert_eq(system("cp '" NNC_SOURCE_DIR "/tests/cli/scripts/'*.lua ."), 0);
    put_table("table.csv", TABLE_ROWS);
}

void leave_workshop(void) {
    json_decref(kept);
    leave_scratch();
}

static Printed exits_with(int expected, const char *arguments) {
    char line[1024];
    snprintf(line, sizeof line, "$NNC_TEST_LAUNCHER '" NNC "' >stdout.txt 2>stderr.txt %s", arguments);
    int status = system(line);
    Printed printed = {contents_of("stdout.txt").data, contents_of("stderr.txt").data};
    cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == expected, "nnc %s ended with %#x:\n%s%s", arguments, status,
              printed.out, printed.err);
    return printed;
}

Printed succeeds(const char *format, ...) {
    char arguments[512];
    va_list args;
    va_start(args, format);
    vsnprintf(arguments, sizeof arguments, format, args);
    va_end(args);
    return exits_with(0, arguments);
}

Printed fails(const char *arguments, const char *cause) {
    Printed printed = exits_with(1, arguments);
    expect_text(printed.err, cause);
    return printed;
}

Printed is_wrong_usage(const char *arguments, const char *cause) {
    Printed printed = exits_with(2, arguments);
    expect_text(printed.err, cause);
    return printed;
}

void expect_text(const char *text, const char *part) {
    cr_expect(strstr(text, part), "expected \"%s\" in:\n%s", part, text);
}

int count_text(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}

bool same_contents(const char *a, const char *b) {
    Span first = contents_of(a), second = contents_of(b);
    return first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
}

json_t *parsed(const char *line) {
    json_t *value = json_loadb(line, strcspn(line, "\n"), 0, NULL);
    cr_assert(value, "not JSON: %s", line);
    json_array_append_new(kept, value);
    return value;
}

json_t *logged(const char *path, const char *event) {
    json_t *events = json_array();
    json_array_append_new(kept, events);
    for (const char *line = contents_of(path).data; *line; line = strchr(line, '\n') + 1) {
        json_t *value = parsed(line);
        if (strcmp(json_string_value(json_object_get(value, "event")), event) == 0) json_array_append(events, value);
    }
    return events;
}

double number_at(const json_t *object, const char *key) {
    cr_assert(json_is_number(json_object_get(object, key)), "no number \"%s\"", key);
    return json_number_value(json_object_get(object, key));
}

double stored(const char *path, const char *tensor, int element) {
    Span bytes = contents_of(path);
    nnc_safetensors file;
    Error error;
    cr_assert(nnc_safetensors_parse(&file, bytes.data, bytes.size, error.message), "%s: %s", path, error.message);
    const nnc_stored *found = nnc_safetensors_find(&file, tensor);
    cr_assert(found, "%s has no %s", path, tensor);
    double value = nnc_stored_value(found->type, found->data, element);
    nnc_safetensors_free(&file);
    return value;
}
