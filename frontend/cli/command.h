/* A command of the nnc program. Each is one file, listed in main.c. */
#ifndef NNC_CLI_COMMAND_H
#define NNC_CLI_COMMAND_H

#include "frontend/cli/options.h"
#include "frontend/support/warning.h"
#include "ir/support/error.h"

#include <stdio.h>

typedef struct Task Task;

typedef struct {
    const char *name;
    const char *operand; /* the placeholder of `Options.file`, or NULL when the command takes none */
    bool takes_arguments;
    const char *summary;     /* one line, without a full stop */
    const char *description; /* a paragraph */
    const char *example;     /* a command line */
    const FlagId *flags;     /* followed by FLAG_NONE */
    bool opens_model;        /* it also takes the flags that choose a device, a seed, a batch, weights and settings */
    bool is_for_opencl;      /* which is then the default --backend */
    bool shares_batches;     /* among the processes that a launcher starts */
    bool (*validate)(const Options *options, Error *error); /* optional; a failure is wrong usage */
    /* One of these. The second is called with the script loaded. */
    bool (*run)(const Options *options, Error *error);
    bool (*run_task)(Task *task, Error *error);
} Command;

/* The command's flags, the shared ones included. Returns how many. */
int command_flags(const Command *command, FlagId ids[FLAG_COUNT]);

typedef enum { PARSE_RUN, PARSE_HELP, PARSE_WRONG } Parsed;

bool has_word(Words words, const char *wanted);
/* The value of SETTING=VALUE. */
bool parse_setting(const char *pair, float *value, Error *error);

/* `argv[0]` is the command's name. */
Parsed command_parse(const Command *command, int argc, char **argv, Arena *arena, Options *options, Error *error);

/* Lists of commands end with NULL. */
void print_overview(const Command *const *commands, FILE *out);
void print_command_help(const Command *command, FILE *out);
void print_man_page(const Command *const *commands, FILE *out);
void print_completion(const Command *const *commands, FILE *out);

#endif
