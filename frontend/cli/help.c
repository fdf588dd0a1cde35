/* The commands and flags as help, as a man page, and as bash completion. */
#include "frontend/cli/command.h"

#include <string.h>

enum { WIDTH = 100, FLAG_COLUMN = 30 };

static const char purpose[] = "compile and run the training steps of neural networks";

/* The cursor is at `indent`, where each further line starts too. */
static void print_wrapped(const char *text, int indent, FILE *out) {
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > WIDTH) column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    fputc('\n', out);
}

static const char *usage(Arena *arena, const Command *command) {
    if (!command->operand) return arena_format(arena, "nnc %s", command->name);
    if (command->takes_arguments)
        return arena_format(arena, "nnc %s [flags] %s [ARGS...]", command->name, command->operand);
    return arena_format(arena, "nnc %s %s [flags]", command->name, command->operand);
}

static const char *synopsis(Arena *arena, const Flag *flag) {
    return arena_format(arena, "%s--%s%s%s", flag->letter ? arena_format(arena, "-%c, ", flag->letter) : "", flag->name,
                        flag->value ? " " : "", flag->value ? flag->value : "");
}

void print_overview(const Command *const *commands, FILE *out) {
    fprintf(out, "nnc: %s\n\nUsage: nnc COMMAND [FILE] [flags]\n\nCommands:\n", purpose);
    for (; *commands; commands++) fprintf(out, "  %-9s %s\n", (*commands)->name, (*commands)->summary);
    fputs("\n`nnc COMMAND --help` lists a command's flags, and `nnc --version` prints the version.\n", out);
}

void print_command_help(const Command *command, FILE *out) {
    Arena arena = {0};
    fprintf(out, "Usage: %s\n\n", usage(&arena, command));
    print_wrapped(command->description, 0, out);
    fputs("\nFlags:\n", out);
    FlagId ids[FLAG_COUNT];
    for (int i = 0, count = command_flags(command, ids); i < count; i++) {
        fprintf(out, "  %-*s", FLAG_COLUMN - 2, synopsis(&arena, &flags[ids[i]]));
        print_wrapped(flags[ids[i]].help, FLAG_COLUMN, out);
    }
    fprintf(out, "\nExample:\n  %s\n", command->example);
    arena_free(&arena);
}

/* A request, and then a line of text with nothing in it that roff would take for markup. */
static void print_roff(const char *request, const char *text, FILE *out) {
    fprintf(out, "%s\n\\&", request);
    for (; *text; text++) {
        if (*text == '-') fputs("\\-", out);
        else if (*text == '\\') fputs("\\e", out);
        else if (*text == '`') fputs("\\(aq", out);
        else fputc(*text, out);
    }
    fputc('\n', out);
}

void print_man_page(const Command *const *commands, FILE *out) {
    Arena arena = {0};
    fprintf(out, ".TH NNC 1 \"\" \"nnc %s\"\n.SH NAME\nnnc \\- %s\n.SH SYNOPSIS\n", NNC_VERSION, purpose);
    for (const Command *const *command = commands; *command; command++) print_roff(".br", usage(&arena, *command), out);
    print_roff(".SH DESCRIPTION",
               "nnc reads a network that a Lua script describes, fuses its forward pass, backward pass and optimizer "
               "into a few kernels, and runs them on the CPU or an OpenCL device, or emits them for a C program. "
               "Results go to standard output; progress and warnings go to standard error.",
               out);
    fputs(".SH COMMANDS\n", out);
    for (const Command *const *command = commands; *command; command++) {
        print_roff(arena_format(&arena, ".SS nnc %s", (*command)->name), (*command)->description, out);
        FlagId ids[FLAG_COUNT];
        for (int i = 0, count = command_flags(*command, ids); i < count; i++) {
            print_roff(".TP\n.B", synopsis(&arena, &flags[ids[i]]), out);
            print_roff(".", flags[ids[i]].help, out);
        }
        print_roff(".PP\nExample:\n.IP\n.EX", (*command)->example, out);
        fputs(".EE\n", out);
    }
    print_roff(".SH EXIT STATUS", "0 on success, 1 on a failure, and 2 for wrong usage.", out);
    arena_free(&arena);
}

static void print_command_completion(const Command *command, FILE *out) {
    FlagId ids[FLAG_COUNT];
    int count = command_flags(command, ids);
    for (int i = 0; i < count; i++) {
        const Flag *flag = &flags[ids[i]];
        if (!flag->choices) continue;
        fprintf(out, "    '%s --%s '*) words='", command->name, flag->name);
        for (const char *const *choice = flag->choices; *choice; choice++) fprintf(out, " %s", *choice);
        fputs("' ;;\n", out);
    }
    fprintf(out, "    '%s '*' -'*) words='", command->name);
    for (int i = 0; i < count; i++) fprintf(out, " --%s", flags[ids[i]].name);
    fputs("' ;;\n", out);
}

/* Where it offers nothing, bash completes file names. */
void print_completion(const Command *const *commands, FILE *out) {
    fputs("# shellcheck shell=bash\n_nnc() {\n  local words=''\n  case \"${COMP_WORDS[1]} $3 $2\" in\n", out);
    for (const Command *const *command = commands; *command; command++) print_command_completion(*command, out);
    fputs("  esac\n  ((COMP_CWORD > 1)) || words='--help --version", out);
    for (; *commands; commands++) fprintf(out, " %s", (*commands)->name);
    fputs("'\n  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\ncomplete -o default -F _nnc nnc\n", out);
}
