/* Flags, help, the man page and completion. */
#include "tests/cli/program.h"

#include <stdlib.h>
#include <string.h>

CLI_SUITE(usage);

Test(usage, every_command_has_help_with_an_example_and_a_place_in_the_manuals) {
    const char *names[] = {"train", "eval",  "predict", "compile", "inspect",
                           "check", "bench", "run",     "import",  "devices"};
    const char *man = succeeds("--man-page").out, *page = contents_of(NNC_SOURCE_DIR "/docs/cli.md").data;
    for (int i = 0; i < COUNT(names); i++) {
        char text[64];
        snprintf(text, sizeof text, "Example:\n  nnc %s", names[i]);
        const char *help = succeeds("%s --help", names[i]).out;
        expect_text(help, text);
        snprintf(text, sizeof text, ".SS nnc %s\n", names[i]);
        expect_text(man, text);
        for (const char *flag = help; (flag = strstr(flag, " --")); flag++) {
            snprintf(text, sizeof text, "%.*s", (int)strspn(flag + 1, "-abcdefghijklmnopqrstuvwxyz"), flag + 1);
            cr_expect(strstr(page, text), "docs/cli.md lacks %s of %s", text, names[i]);
        }
    }
}

Test(usage, a_misspelling_gets_a_suggestion) {
    is_wrong_usage("trian classifier.lua", "did you mean 'train'?");
    is_wrong_usage("train classifier.lua --epoch 3", "did you mean '--epochs'?");
    is_wrong_usage("train classifier.lua --backend opncl", "did you mean 'opencl'?");
    fails("train classifier.lua --data knid=table.csv", "did you mean 'kind'?");
    fails("train walk.lua --steps 1 --set strid=2", "did you mean 'stride'?");
    fails("inspect classifier.lua --entry perdict", "did you mean 'predict'?");
}

Test(usage, wrong_values_and_combinations_are_wrong_usage) {
    is_wrong_usage("train", "needs a MODEL.lua");
    is_wrong_usage("train classifier.lua --threads 0", "from 1 to");
    is_wrong_usage("train classifier.lua --holdout 20", "between 0 and 1");
    is_wrong_usage("train classifier.lua --out --best", "--out needs a value");
    is_wrong_usage("train classifier.lua --epochs 1 --steps 1", "not both");
    is_wrong_usage("train classifier.lua --set lr=0,1", "--set lr: expected a finite number");
    is_wrong_usage("train classifier.lua --resume", "needs --checkpoint");
    is_wrong_usage("train classifier.lua --out a --checkpoint a", "name one file");
    is_wrong_usage("train classifier.lua --plot curves.png", "SVG");
    is_wrong_usage("eval classifier.lua --device 1", "needs --backend opencl");
    is_wrong_usage("inspect classifier.lua --show asm --backend opencl", "--show opencl");
}

Test(usage, compile_takes_the_shared_flags_and_says_which_are_the_apps) {
    expect_text(succeeds("compile walk.lua -o out --backend opencl --device 1 --threads 1 --seed 3").err, "nnc_open");
}

Test(usage, compile_warns_of_a_name_that_hides_a_system_header) {
    expect_text(succeeds("compile walk.lua -o out --backend opencl --name time").err, "will hide /usr/include/time.h");
    cr_expect_str_empty(succeeds("compile walk.lua -o out --backend opencl").err);
}

Test(usage, bash_completes_commands_flags_and_values) {
    put_text("completion", succeeds("--bash-completion").out);
    put_text("try", ". ./completion\n"
                    "try() { COMP_WORDS=(\"$@\"); COMP_CWORD=$(($# - 1)); _nnc nnc \"${@: -1}\" \"${@: -2:1}\"; }\n"
                    "try nnc pr; echo \"${COMPREPLY[@]}\"\n"
                    "try nnc train m.lua --checkp; echo \"${COMPREPLY[@]}\"\n"
                    "try nnc inspect m.lua --show l; echo \"${COMPREPLY[@]}\"\n");
    cr_assert_eq(system("bash try >words"), 0);
    cr_expect_str_eq(contents_of("words").data, "predict\n--checkpoint --checkpoint-every\nloops llvm\n");
}

Test(usage, a_full_standard_output_is_a_failure) { fails("inspect offset.lua >/dev/full", "standard output"); }

Test(usage, a_closed_standard_output_does_not_spill_into_the_log) {
    fails("train offset.lua --log log >&-", "standard output");
    cr_expect_eq(count_text(contents_of("log").data, "\nepoch"), 0);
    cr_expect_eq(json_array_size(logged("log", "epoch")), 1);
}

Test(usage, a_limit_on_file_size_is_a_failure_that_keeps_the_old_file) {
    succeeds("train classifier.lua --epochs 1 --checkpoint saved");
    cr_assert_eq(system("cp saved before"), 0);
    setenv("NNC_TEST_LAUNCHER", "prlimit --fsize=1000", true);
    fails("train classifier.lua --epochs 2 --checkpoint saved", "cannot write");
    cr_expect(same_contents("saved", "before"));
}
