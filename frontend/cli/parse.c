/* From a command's arguments to its Options. */
#include "frontend/cli/command.h"
#include "frontend/support/spelling.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OPERAND = 1, FIRST_FLAG = 256 }; /* what getopt_long returns */

static bool check_choice(const Flag *flag, const char *text, Error *error) {
    if (!flag->choices) return true;
    Spelling spelling = {.typed = text};
    fail(error, "--%s takes", flag->name);
    for (const char *const *choice = flag->choices; *choice; choice++) {
        if (strcmp(*choice, text) == 0) return true;
        spelling_offer(&spelling, *choice);
        fail(error, "%s%s %s", error->message, choice == flag->choices ? "" : choice[1] ? "," : " or", *choice);
    }
    fail(error, "%s, not '%s'", error->message, text);
    return spelling_suggest(&spelling, "", error);
}

static bool parse_number(const Flag *flag, const char *text, int64_t *number, Error *error) {
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (end != text && !*end && !errno && *number >= flag->least && *number <= flag->most) return true;
    return fail(error, "--%s takes a whole number from %" PRId64 " to %" PRId64 "%s, not '%s'", flag->name, flag->least,
                flag->most, flag->kind == VALUE_BATCH ? " or 'all'" : "", text);
}

static bool parse_fraction(const Flag *flag, const char *text, double *fraction, Error *error) {
    char *end;
    *fraction = strtod(text, &end);
    if (!*end && *fraction > 0 && *fraction < 1) return true;
    return fail(error, "--%s takes a fraction between 0 and 1, such as 0.2, not '%s'", flag->name, text);
}

static bool parse_list(Arena *arena, const Flag *flag, const char *text, void *field, Error *error) {
    for (char *rest = arena_format(arena, "%s", text); rest;) {
        const char *item = strsep(&rest, ",");
        int64_t number;
        if (flag->kind == VALUE_NUMBERS) {
            if (!parse_number(flag, item, &number, error)) return false;
            PUSH(arena, *(IntList *)field, (int)number);
        } else {
            if (!check_choice(flag, item, error)) return false;
            PUSH(arena, *(Words *)field, item);
        }
    }
    return true;
}

static bool store(Arena *arena, const Flag *flag, const char *text, Options *options, Error *error) {
    void *field = (char *)options + flag->field;
    if (flag->kind == VALUE_NONE) return *(bool *)field = true;
    if (!*text || strncmp(text, "--", 2) == 0) return fail(error, "--%s needs a value: %s", flag->name, flag->value);
    if (flag->kind == VALUE_PAIRS && (*text == '=' || !strchr(text, '=')))
        return fail(error, "--%s takes %s, not '%s'", flag->name, flag->value, text);
    switch (flag->kind) {
    case VALUE_BATCH:
        if (strcmp(text, "all") != 0) return parse_number(flag, text, field, error);
        *(int64_t *)field = BATCH_ALL;
        return true;
    case VALUE_NUMBER: return parse_number(flag, text, field, error);
    case VALUE_FRACTION: return parse_fraction(flag, text, field, error);
    case VALUE_WORDS:
    case VALUE_NUMBERS: return parse_list(arena, flag, text, field, error);
    case VALUE_TEXT: *(const char **)field = text; return check_choice(flag, text, error);
    default: PUSH(arena, *(Words *)field, text); return true;
    }
}

typedef struct {
    const Command *command;
    FlagId ids[FLAG_COUNT];
    int count;
    struct option names[FLAG_COUNT + 1];
    char letters[2 * FLAG_COUNT + 3];
} Parser;

static void prepare(Parser *parser, const Command *command) {
    *parser = (Parser){.command = command, .letters = "-:"};
    parser->count = command_flags(command, parser->ids);
    char *letter = strchr(parser->letters, '\0');
    for (int i = 0; i < parser->count; i++) {
        const Flag *flag = &flags[parser->ids[i]];
        parser->names[i] = (struct option){flag->name, flag->value ? required_argument : no_argument, NULL,
                                           FIRST_FLAG + (int)parser->ids[i]};
        if (flag->letter) *letter++ = flag->letter;
        if (flag->letter && flag->value) *letter++ = ':';
    }
}

static const Flag *flag_of(const Parser *parser, int code) {
    if (code > FIRST_FLAG) return &flags[code - FIRST_FLAG];
    for (int i = 0; i < parser->count; i++)
        if (code && flags[parser->ids[i]].letter == code) return &flags[parser->ids[i]];
    return NULL;
}

static bool unknown_flag(const Parser *parser, const char *typed, Error *error) {
    Spelling spelling = {.typed = typed + strspn(typed, "-")};
    for (int i = 0; i < parser->count; i++) spelling_offer(&spelling, flags[parser->ids[i]].name);
    fail(error, "%s has no flag '%s'", parser->command->name, typed);
    return spelling_suggest(&spelling, "--", error);
}

static bool take_operand(const Command *command, const char *word, Arena *arena, Options *options, Error *error) {
    if (command->operand && !options->file) options->file = word;
    else if (command->takes_arguments) PUSH(arena, options->arguments, word);
    else if (!command->operand) return fail(error, "%s takes no file, but was given '%s'", command->name, word);
    else
        return fail(error, "%s takes one %s, but was given '%s' and '%s'; other files follow a flag, as in: %s",
                    command->name, command->operand, options->file, word, command->example);
    return true;
}

/* Takes what getopt_long made of `word`. Abbreviations are refused, since a later flag could make them ambiguous. */
static bool take_flag(const Parser *parser, int code, const char *word, Arena *arena, Options *options, Error *error) {
    const char *typed = arena_format(arena, "%.*s", (int)strcspn(word, "="), word);
    const Flag *flag = flag_of(parser, code == '?' || code == ':' ? optopt : code);
    if (!flag || (typed[1] == '-' && strcmp(typed + 2, flag->name) != 0)) return unknown_flag(parser, typed, error);
    if (code == ':') return fail(error, "--%s needs a value: %s", flag->name, flag->value);
    if (code == '?') return fail(error, "--%s takes no value", flag->name);
    return store(arena, flag, optarg, options, error);
}

bool has_word(Words words, const char *wanted) {
    EACH (word, words)
        if (strcmp(*word, wanted) == 0) return true;
    return false;
}

bool parse_setting(const char *pair, float *value, Error *error) {
    const char *text = strchr(pair, '=') + 1;
    char *end;
    *value = strtof(text, &end);
    if (end != text && !*end && isfinite(*value)) return true;
    return fail(error, "--set %.*s: expected a finite number such as 0.01, found '%s'", (int)(text - 1 - pair), pair,
                text);
}

static bool validate_shared(const Options *options, Error *error) {
    float value;
    EACH (pair, options->settings)
        if (!parse_setting(*pair, &value, error)) return false;
    if (options->partial && !options->weights.count) return fail(error, "--partial needs --weights FILE");
    bool on_opencl = options->backend && strcmp(options->backend, "opencl") == 0;
    if (on_opencl || has_word(options->backends, "opencl")) return true;
    if (options->device > 0) return fail(error, "--device picks an OpenCL device, so it needs --backend opencl");
    return !options->tuning || fail(error, "--tuning is for a GPU, so it needs --backend opencl");
}

Parsed command_parse(const Command *command, int argc, char **argv, Arena *arena, Options *options, Error *error) {
    *options = (Options){0};
    for (const Flag *flag = flags; flag < flags + FLAG_COUNT; flag++)
        if (flag->kind == VALUE_NUMBER || flag->kind == VALUE_BATCH)
            *(int64_t *)((char *)options + flag->field) = UNSET;
    Parser parser;
    prepare(&parser, command);
    optind = 1;
    while (!(command->takes_arguments && options->file)) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, parser.letters, parser.names, NULL);
        if (code == -1) break;
        if (flag_of(&parser, code) == &flags[FLAG_HELP]) return PARSE_HELP;
        bool taken = code == OPERAND ? take_operand(command, word, arena, options, error)
                                     : take_flag(&parser, code, word, arena, options, error);
        if (!taken) return PARSE_WRONG;
    }
    for (int i = optind; i < argc; i++)
        if (!take_operand(command, argv[i], arena, options, error)) return PARSE_WRONG;
    if (command->operand && !options->file) {
        fail(error, "%s needs a %s, as in: %s", command->name, command->operand, command->example);
        return PARSE_WRONG;
    }
    if (command->is_for_opencl && !options->backend) options->backend = "opencl";
    if (!validate_shared(options, error)) return PARSE_WRONG;
    return !command->validate || command->validate(options, error) ? PARSE_RUN : PARSE_WRONG;
}
