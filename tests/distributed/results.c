/* Several processes give one process's results. `train` itself fails if their weights end in different bits. */
#include "tests/distributed/launched.h"

#include <stdlib.h>

CLI_SUITE(results);

/* On three processes, a batch of 8 rows is 3, 3 and 2, and the last, of 4, is 2, 2 and none. The last test has one. */
Test(results, uneven_and_empty_shares_change_nothing) {
    put_table("table.csv", 28);
    put_table("test.csv", 9);
    succeeds("train " MEETING "--test test.csv --log alone.log -o alone");
    launch(3);
    Printed printed = succeeds("train " MEETING "--test test.csv --log shared.log -o shared");
    expect_same_course("shared.log", "alone.log");
    cr_expect_float_eq(stored("shared", "body.3.running_var", 5), stored("alone", "body.3.running_var", 5), 1e-5);
    cr_expect_float_eq(stored("shared", "table.weight", 59), stored("alone", "table.weight", 59), 1e-5);
    cr_expect_eq(count_text(printed.out, "epoch 2/2"), 1);
    cr_expect_eq(count_text(printed.err, "wrote shared"), 1);
    expect_text(printed.err, "runs 3 processes; threads: ");
}

Test(results, opencl_processes_take_different_devices) {
    succeeds("train offset.lua --drop-last --log alone.log");
    setenv("POCL_DEVICES", "pthread pthread", true);
    launch(3);
    expect_text(succeeds("train offset.lua --drop-last --backend opencl --log shared.log").err,
                "OpenCL devices: 0, 1, 0\n");
    expect_same_course("shared.log", "alone.log");
}

/* Only the second process has the row whose root is not a number. */
Test(results, all_reject_a_step_that_one_would) {
    put_text("bad.csv", "a\n1\n4\n9\n16\n25\n36\n-1\n4\n9\n16\n");
    succeeds("train offset.lua --data bad.csv --no-shuffle --log alone.log");
    launch(2);
    Printed printed = succeeds("train offset.lua --data bad.csv --no-shuffle --log shared.log");
    cr_expect_eq(count_text(printed.err, "step 1 was rejected and skipped: sqrt at offset.lua:10 gave NaN"), 1);
    expect_same_course("shared.log", "alone.log");
    printed = fails("eval offset.lua --data bad.csv", "rejected on rows 1 to 8: sqrt at offset.lua:10");
    cr_expect_eq(count_text(printed.err, "rejected"), 1);
}

Test(results, a_checkpoint_resumes_on_any_number_of_processes) {
    succeeds("train classifier.lua --holdout 0.2 --log alone.log");
    for (int turn = 0; turn < 3; turn++) {
        launch((int[]){2, 3, 0}[turn]);
        succeeds("train classifier.lua --holdout 0.2 --log shared.log --checkpoint saved --epochs %d %s", turn + 1,
                 turn ? "--resume" : "");
    }
    expect_same_course("shared.log", "alone.log");
}

Test(results, eval_over_tcp_weighs_every_row_once) {
    const json_t *alone = parsed(succeeds("eval offset.lua --data table.csv --json").out);
    setenv("OMPI_MCA_btl", "self,tcp", true);
    launch(3);
    const char *line = succeeds("eval offset.lua --data table.csv --json").out;
    cr_expect_eq(count_text(line, "\n"), 1);
    for (const char *const *name = (const char *[]){"rows", "loss", "first", "large", NULL}; *name; name++)
        cr_expect_float_eq(number_at(parsed(line), *name), number_at(alone, *name), 1e-4);
}

Test(results, bench_prints_once_and_other_commands_run_once) {
    launch(2);
    const char *line = succeeds("bench offset.lua --json").out;
    cr_expect(count_text(line, "\n") == 1 && number_at(parsed(line), "step_s") > 0);
    Printed printed = succeeds("predict offset.lua --data table.csv");
    cr_expect_eq(count_text(printed.out, "\n"), 1 + TABLE_ROWS);
    expect_text(printed.err, "runs on the first process alone");
}

static const json_t *inspected(const char *workload) {
    return parsed(
        succeeds("inspect '" NNC_SOURCE_DIR "/tests/bench/workloads/%s.lua' --processes 4 --json", workload).out);
}

Test(results, gradients_travel_together_and_sparse_ones_as_rows) {
    for (const char *const *workload = (const char *[]){"gpt", "lstm", NULL}; *workload; workload++) {
        const json_t *dense = inspected(*workload);
        cr_expect_eq(number_at(dense, "exchanges"), 1);
        cr_expect_lt(number_at(dense, "exchanged_bytes"), 1.15 * 4 * number_at(dense, "parameters"));
    }
    const json_t *sparse = inspected("sparse");
    cr_expect_eq(number_at(sparse, "exchanges"), 2);
    cr_expect_lt(number_at(sparse, "exchanged_bytes"), 400000); /* 2048 rows of 128 bytes, from a table of 128 MB */
}

Test(results, each_process_does_its_share_of_the_arithmetic) {
    double whole =
        number_at(parsed(succeeds("inspect '" NNC_SOURCE_DIR "/tests/bench/workloads/gpt.lua' --json").out), "flops");
    cr_expect_eq(number_at(inspected("gpt"), "flops"), whole / 4);
}
