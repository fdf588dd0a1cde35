/* Checkpoints, signals, --best and --patience. */
#include "tests/cli/program.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

CLI_SUITE(resume);

Test(resume, stopping_inside_a_shuffled_epoch_gives_the_same_bits) {
    succeeds("train classifier.lua --holdout 0.2 --seed 9 --checkpoint whole --log whole.log");
    succeeds("train classifier.lua --holdout 0.2 --seed 9 --checkpoint split --log split.log --steps 7");
    succeeds("train classifier.lua --holdout 0.2 --checkpoint split --log split.log --resume");
    cr_expect(same_contents("whole", "split"));
    cr_expect(json_equal(logged("whole.log", "step"), logged("split.log", "step")));
    json_t *whole = logged("whole.log", "epoch"), *split = logged("split.log", "epoch");
    cr_expect(json_is_true(json_object_get(json_array_get(split, 1), "partial")));
    cr_expect(json_equal(json_array_get(whole, 1), json_array_get(split, 2)));
    cr_expect_neq(access("classifier.weights.safetensors", F_OK), 0);
}

Test(resume, it_refuses_what_would_not_be_the_same_run) {
    fails("train classifier.lua --checkpoint absent --resume", "cannot resume");
    succeeds("train classifier.lua --steps 3 --checkpoint saved -o weights");
    fails("train classifier.lua --checkpoint weights --resume", "weights alone");
    fails("train classifier.lua --checkpoint saved --resume --no-shuffle", "inside an epoch of 50 shuffled rows");
    succeeds("train classifier.lua --checkpoint saved --resume --epochs 1");
    expect_text(succeeds("train classifier.lua --checkpoint saved --resume --epochs 2 --no-shuffle").out, "epoch 2/2");
    expect_text(succeeds("train classifier.lua --checkpoint saved --resume --epochs 2").err, "already at step 14");
}

/* Returns once the file shows that steps are being made. */
static pid_t start_training(const char *command, const char *evidence) {
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    pid_t child;
    cr_assert_eq(posix_spawnp(&child, "sh", NULL, NULL, arguments, environ), 0);
    while (access(evidence, F_OK) != 0) {
        cr_assert_eq(waitpid(child, NULL, WNOHANG), 0, "%s", contents_of("said").data);
        usleep(1000);
    }
    return child;
}

/* Returns the step at which it says that it stopped. */
static long expect_stop(pid_t child, const char *cause) {
    int status;
    cr_assert(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 1);
    const char *said = contents_of("said").data, *step = strstr(said, "after step ");
    cr_assert(step && strstr(said, cause) && strstr(said, "--resume"), "%s", said);
    return strtol(step + strlen("after step "), NULL, 10);
}

#define ENDLESS(script) "exec '" NNC "' train " script " --steps 2000000000 2>said >out "
#define SAVED_OFTEN "--checkpoint split --checkpoint-every 1000"

static void expect_saved_on(int number, const char *name) {
    signal(number, SIG_DFL); /* whatever the tests were started under */
    pid_t child = start_training(ENDLESS("walk.lua") SAVED_OFTEN, "split");
    cr_assert_eq(kill(child, number), 0);
    succeeds("train walk.lua --steps %ld --checkpoint whole", expect_stop(child, name));
    cr_expect(same_contents("whole", "split"));
}

Test(resume, sigint_saves_the_run) { expect_saved_on(SIGINT, "SIGINT"); }
Test(resume, sigterm_saves_the_run) { expect_saved_on(SIGTERM, "SIGTERM"); }
Test(resume, sigusr1_saves_the_run) { expect_saved_on(SIGUSR1, "SIGUSR1"); }
Test(resume, a_closed_terminal_saves_the_run) { expect_saved_on(SIGHUP, "SIGHUP"); }

Test(resume, a_closed_terminal_saves_a_run_that_has_no_checkpoint) {
    signal(SIGHUP, SIG_DFL);
    pid_t child = start_training(ENDLESS("walk.lua") "--log log", "log");
    cr_assert_eq(kill(child, SIGHUP), 0);
    succeeds("train walk.lua --steps %ld --checkpoint whole", expect_stop(child, "walk.checkpoint.1"));
    cr_expect(same_contents("whole", "walk.checkpoint.1"));
}

Test(resume, under_nohup_a_closed_terminal_stops_nothing) {
    pid_t child = start_training("trap '' HUP; " ENDLESS("walk.lua") SAVED_OFTEN, "split");
    cr_assert(kill(child, SIGHUP) == 0 && unlink("split") == 0);
    while (access("split", F_OK) != 0) usleep(1000);
    cr_assert_eq(kill(child, SIGTERM), 0);
    expect_stop(child, "SIGTERM");
}

static void put_rows(void) {
    enum { ROWS = 4000 };
    static float values[ROWS];
    for (int row = 0; row < ROWS; row++) values[row] = (float)row;
    put_npy("a.npy", "{'descr': '<f4', 'fortran_order': False, 'shape': (4000,)}", values, sizeof values);
}

Test(resume, a_data_file_that_shrinks_stops_and_saves_the_run) {
    put_rows();
    pid_t child = start_training(ENDLESS("offset.lua --data a.npy") SAVED_OFTEN, "split");
    cr_assert_eq(truncate("a.npy", 0), 0);
    long steps = expect_stop(child, "a.npy shrank");
    put_rows();
    succeeds("train offset.lua --data a.npy --steps %ld --checkpoint whole", steps);
    cr_expect(same_contents("whole", "split"));
}

Test(resume, forgetting_it_keeps_each_earlier_run) {
    succeeds("train offset.lua --epochs 3 --checkpoint saved --log log");
    cr_assert_eq(system("cp saved first && cp log first.log"), 0);
    expect_text(succeeds("train offset.lua --checkpoint saved --log log").err, "without --resume");
    expect_text(succeeds("train offset.lua --checkpoint saved").err, "kept as saved.2");
    cr_expect(same_contents("first", "saved.1") && same_contents("first.log", "saved.1.log"));
}

Test(resume, other_data_or_another_rate_is_refused_or_reported) {
    cr_assert_eq(system("sed 's/^r7,7/r7,8/' table.csv >other.csv && sed 's/0.05/0.06/' offset.lua >faster.lua"), 0);
    succeeds("train offset.lua --steps 3 --checkpoint saved");
    fails("train offset.lua --checkpoint saved --resume --data other.csv", "inside an epoch of other data");
    cr_expect_null(strstr(succeeds("train offset.lua --checkpoint saved --resume").err, "warning"));
    const char *said = succeeds("train faster.lua --checkpoint saved --resume --data other.csv --epochs 2").err;
    expect_text(said, "was trained on other data");
    expect_text(said, "lr stays the checkpoint's 0.05, and the script's 0.06 is not used");
}

/* Each epoch takes the offset a tenth of the way to 10: 1, 1.9, 2.71, 3.44. The test data would have it at 2. */
#define OVERFIT "train offset.lua --data far.csv --test near.csv --best "

static void put_far_and_near(void) {
    put_text("far.csv", "a\n100\n");
    put_text("near.csv", "a\n4\n");
}

Test(resume, best_keeps_the_least_test_loss_and_patience_stops) {
    put_far_and_near();
    Printed printed = succeeds(OVERFIT "--epochs 50 --patience 3 -o weights");
    cr_expect_eq(count_text(printed.out, "epoch"), 5);
    cr_expect_float_eq(stored("weights", "offset", 0), 1.9, 1e-5);
    fails("train offset.lua --best", "give --holdout or --test");
}

Test(resume, best_with_only_a_checkpoint_names_the_file_and_the_epoch_that_it_holds) {
    const char *said =
        succeeds("train offset.lua --test table.csv --best --set lr=0.001 --steps 10 --checkpoint saved").err;
    expect_text(said, "epoch 1 had the least");
    expect_text(said, "its weights are in saved.best");
}

Test(resume, the_best_weights_and_the_patience_outlast_a_stop) {
    put_far_and_near();
    succeeds(OVERFIT "--epochs 4 --checkpoint saved");
    Printed printed = succeeds(OVERFIT "--epochs 50 --patience 3 --checkpoint saved --resume -o weights");
    cr_expect_eq(count_text(printed.out, "epoch"), 1);
    cr_expect_float_eq(stored("weights", "offset", 0), 1.9, 1e-5);
    cr_expect_float_eq(stored("saved", "offset", 0), 4.0951, 1e-5);
}
