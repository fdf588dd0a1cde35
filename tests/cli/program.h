/* Runs the nnc program as a user does, in a folder that holds the scripts of tests/cli/scripts. */
#ifndef NNC_TESTS_CLI_PROGRAM_H
#define NNC_TESTS_CLI_PROGRAM_H

#include "tests/data/files.h"

#include <jansson.h>

#define CLI_SUITE(name) TestSuite(name, .init = enter_workshop, .fini = leave_workshop, .timeout = 240)
#define NNC NNC_BINARY_DIR "/nnc"

/* The folder also gets table.csv, of this many rows. */
enum { TABLE_ROWS = 50 };
void enter_workshop(void);
void leave_workshop(void);

typedef struct {
    const char *out, *err;
} Printed;

/* Each takes the arguments as a shell would, and asserts the exit status. $NNC_TEST_LAUNCHER comes first. */
Printed succeeds(const char *format, ...) __attribute__((format(printf, 1, 2)));
Printed fails(const char *arguments, const char *cause);
Printed is_wrong_usage(const char *arguments, const char *cause);

void expect_text(const char *text, const char *part);
int count_text(const char *text, const char *part);
bool same_contents(const char *a, const char *b);

/* These last until the test ends. */
json_t *parsed(const char *line);
json_t *logged(const char *path, const char *event);
double number_at(const json_t *object, const char *key);
/* An element of a tensor in a safetensors file. */
double stored(const char *path, const char *tensor, int element);

/* The columns id, a, b and kind, for classifier.lua. `a` is the row's number, and `b` says its kind. */
void put_table(const char *path, int rows);

#endif
