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

/* Returns how it ended. The signal comes once the first checkpoint shows that steps are being made. */
static int signal_training(int number) {
    char *arguments[] = {"sh", "-c",
                         "exec '" NNC "' train walk.lua --steps 2000000000 --checkpoint split --checkpoint-every 1000 "
                         "2>said",
                         NULL};
    pid_t child;
    int status;
    cr_assert_eq(posix_spawnp(&child, "sh", NULL, NULL, arguments, environ), 0);
    while (access("split", F_OK) != 0) {
        cr_assert_eq(waitpid(child, &status, WNOHANG), 0, "%s", contents_of("said").data);
        usleep(1000);
    }
    cr_assert(kill(child, number) == 0 && waitpid(child, &status, 0) == child);
    return status;
}

static void expect_saved_on(int number) {
    int status = signal_training(number);
    cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == 1);
    const char *said = contents_of("said").data;
    expect_text(said, "--resume");
    long steps = strtol(strstr(said, "step ") + strlen("step "), NULL, 10);
    succeeds("train walk.lua --steps %ld --checkpoint whole", steps);
    cr_expect(same_contents("whole", "split"));
}

Test(resume, sigint_saves_the_run) { expect_saved_on(SIGINT); }
Test(resume, sigterm_saves_the_run) { expect_saved_on(SIGTERM); }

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
