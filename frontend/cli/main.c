#include "frontend/cli/together.h"
#include "frontend/cli/tuning_file.h"
#include "frontend/data/watch.h"
#include "frontend/support/spelling.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

extern const Command train_command, eval_command, predict_command, compile_command, inspect_command, check_command,
    bench_command, tune_command, run_command, import_command, devices_command;

static const Command *const commands[] = {&train_command,   &eval_command,   &predict_command, &compile_command,
                                          &inspect_command, &check_command,  &bench_command,   &tune_command,
                                          &run_command,     &import_command, &devices_command, NULL};

static const Command *find_command(const char *name, Error *error) {
    Spelling spelling = {.typed = name};
    for (const Command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0) return *command;
        spelling_offer(&spelling, (*command)->name);
    }
    fail(error, "there is no command '%s'", name);
    if (!spelling.nearest) fail(error, "%s; `nnc --help` lists them", error->message);
    spelling_suggest(&spelling, "", error);
    return NULL;
}

static int perform(const Command *command, int argc, char **argv, Error *error) {
    Arena arena = {0};
    Options options;
    Parsed parsed = command_parse(command, argc, argv, &arena, &options, error);
    int status = parsed == PARSE_WRONG ? EXIT_USAGE : EXIT_SUCCESS;
    if (parsed == PARSE_HELP) print_command_help(command, stdout);
    if (parsed == PARSE_RUN &&
        !(load_tuning(&arena, &options, error) && run_command_together(command, &options, error)))
        status = EXIT_FAILURE;
    arena_free(&arena);
    return status;
}

static int dispatch(int argc, char **argv, Error *error) {
    const char *word = argv[0];
    bool help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (strcmp(word, "--version") == 0) puts("nnc " NNC_VERSION);
    else if (strcmp(word, "--man-page") == 0) print_man_page(commands, stdout);
    else if (strcmp(word, "--bash-completion") == 0) print_completion(commands, stdout);
    else if (help && argc == 1) print_overview(commands, stdout);
    else {
        const Command *command = find_command(argv[help], error);
        if (!command) return EXIT_USAGE;
        if (!help) return perform(command, argc, argv, error);
        print_command_help(command, stdout);
    }
    return EXIT_SUCCESS;
}

static bool flush_results(Error *error) {
    if (fflush(stdout) != 0) return fail(error, "cannot write to standard output: %s", strerror(errno));
    return !ferror(stdout) || fail(error, "some results could not be written to standard output");
}

/* A file that nnc opens would otherwise take a closed stream's place, and get what is printed. Writes still fail. */
static void reserve_standard_streams(void) {
    int descriptor = 0;
    while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_RDONLY);
    if (descriptor >= 0) close(descriptor);
}

int main(int argc, char **argv) {
    /* PoCL would compile a program once for the cache, and again at its first launch. */
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", false);
    reserve_standard_streams();
    signal(SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails, as on a full disk */
    watch_catch_bus_errors();
    if (argc < 2) {
        print_overview(commands, stderr);
        return EXIT_USAGE;
    }
    Error error = {0};
    int status = dispatch(argc - 1, argv + 1, &error);
    if (status == EXIT_SUCCESS && !flush_results(&error)) status = EXIT_FAILURE;
    if (status != EXIT_SUCCESS && error.message[0]) fprintf(stderr, "nnc: %s\n", error.message);
    return status;
}
