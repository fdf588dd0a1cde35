/* Processes that differ, fail, die or are told to stop. */
#include "tests/distributed/launched.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

CLI_SUITE(failures);

static void expect_no_step(const char *arguments, const char *cause) {
    launch(1);
    Printed printed = fails(arguments, cause);
    cr_expect_eq(count_text(printed.err, "nnc: "), 1, "%s", printed.err);
    cr_expect_str_empty(printed.out);
    launch(0);
}

Test(failures, different_scripts_are_named) {
    cr_assert_eq(system("sed 's/0.05/0.06/' offset.lua >faster.lua"), 0);
    expect_no_step("train offset.lua" AND_ANOTHER "train faster.lua", "differ in their script: process 0");
    expect_no_step("train offset.lua" AND_ANOTHER "train offset.lua -D name=x", "--define: process 0");
    expect_no_step("train offset.lua" AND_ANOTHER "bench offset.lua", "differ in their command");
}

Test(failures, different_data_and_weights_are_named) {
    put_table("short.csv", 30);
    expect_no_step("train offset.lua" AND_ANOTHER "train offset.lua --data short.csv", "has 50 rows, and process 1");
    succeeds("train offset.lua -o long");
    succeeds("train offset.lua --steps 1 -o brief");
    expect_no_step("train offset.lua --weights long" AND_ANOTHER "train offset.lua --weights brief",
                   "differ in the values of 'offset'");
}

Test(failures, different_builds_are_named) {
    cr_assert_eq(system("cp '" NNC "' . && echo >>nnc && ln -s '" NNC_BINARY_DIR "'/nnc-*.so ."), 0);
    expect_no_step("train offset.lua : -n 1 ./nnc train offset.lua", "differ in their build: process 0");
    expect_no_step("train offset.lua" AND_ANOTHER "train offset.lua --backend opencl", "has opencl-");
}

Test(failures, one_that_cannot_start_says_why_and_stops_all) {
    expect_no_step("train offset.lua" AND_ANOTHER "train offset.lua --data absent.csv", "nnc: process 1 on ");
    expect_no_step("train offset.lua -o absent/weights" AND_ANOTHER "train offset.lua", "absent/weights");
}

Test(failures, a_build_without_mpi_trains_no_copies) {
    cr_assert_eq(system("cp '" NNC "' . && ln -s '" NNC_BINARY_DIR "/nnc-llvm.so' ."), 0);
    cr_expect_neq(system(LAUNCH " 2 ./nnc train offset.lua >out 2>said"), 0);
    expect_text(contents_of("said").data, "built without MPI");
    cr_expect_eq(contents_of("out").size, 0);
    cr_expect_eq(system(LAUNCH " 1 ./nnc train offset.lua >out 2>said"), 0);
}

/* Signals the second process alone, once a checkpoint shows that steps are being made. Returns how mpirun ended. */
static int signal_second_process(int number) {
    char *arguments[] = {"sh", "-c",
                         "exec " LAUNCH " 2 sh -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec \"$0\" train classifier.lua "
                         "--steps 2000000000 --checkpoint split --checkpoint-every 20' '" NNC "' >out 2>said",
                         NULL};
    pid_t launcher;
    int status;
    cr_assert_eq(posix_spawnp(&launcher, "sh", NULL, NULL, arguments, environ), 0);
    while (access("split", F_OK) != 0) {
        cr_assert_eq(waitpid(launcher, &status, WNOHANG), 0, "%s", contents_of("said").data);
        usleep(1000);
    }
    pid_t second = (pid_t)strtol(contents_of("pid1").data, NULL, 10);
    cr_assert(second > 1 && kill(second, number) == 0 && waitpid(launcher, &status, 0) == launcher);
    return status;
}

Test(failures, a_signal_to_any_process_stops_all_at_one_step_and_saves) {
    cr_expect_neq(signal_second_process(SIGTERM), 0);
    const char *said = strstr(contents_of("said").data, "SIGTERM stopped training after step ");
    cr_assert(said, "%s", contents_of("said").data);
    launch(2);
    succeeds("train classifier.lua --steps %ld --checkpoint whole", strtol(strpbrk(said, "123456789"), NULL, 10));
    cr_expect(same_contents("whole", "split"));
}

Test(failures, a_death_ends_the_job_and_the_last_checkpoint_loads) {
    cr_expect_neq(signal_second_process(SIGKILL), 0);
    expect_text(succeeds("train classifier.lua --steps 1 --checkpoint split --resume").err, "is already at step");
}
