/* The order of the rows, what is reported and saved, and what the guard's rejections lead to. */
#include "tests/cli/program.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

CLI_SUITE(train);

Test(train, it_learns_and_saves_under_the_name_of_the_script) {
    Printed printed = succeeds("train classifier.lua --epochs 12 --holdout 0.2 --log log");
    cr_expect_eq(count_text(printed.out, "test accuracy"), 12);
    cr_expect_null(strchr(printed.err, '\r'), "a bar was drawn into a file");
    cr_expect_eq(json_array_size(logged("log", "step")), 12 * 5);
    json_t *last = json_array_get(logged("log", "epoch"), 11);
    cr_expect_eq(number_at(json_object_get(last, "test"), "accuracy"), 1);
    cr_expect_float_eq(stored("classifier.weights.safetensors", "0.mean", 0), 19.5, 1e-4,
                       "held-out rows were measured");
}

Test(train, holding_out_the_end_of_a_sorted_table_gets_a_warning) {
    put_text("sorted.csv", "a,b,kind\n1,1,low\n2,2,low\n3,3,low\n4,7,high\n");
    expect_text(succeeds("train classifier.lua --data sorted.csv --holdout 0.25").err, "that no training row has");
    cr_expect_null(strstr(succeeds("train classifier.lua --holdout 0.2").err, "warning"));
}

Test(train, a_full_log_is_a_failure_that_loses_no_weights) {
    fails("train offset.lua --log /dev/full -o weights", "/dev/full: No space left");
    cr_expect_gt(stored("weights", "offset", 0), 0);
}

Test(train, a_closed_pipe_loses_no_weights) {
    cr_assert_eq(system("'" NNC "' train offset.lua --epochs 2000 -o weights 2>said | true"), 0);
    expect_text(contents_of("said").data, "standard output");
    cr_expect_gt(stored("weights", "offset", 0), 4);
}

Test(train, loaded_statistics_are_not_measured_again) {
    succeeds("train classifier.lua --epochs 0 -o start");
    put_table("fewer.csv", 16);
    succeeds("train classifier.lua --epochs 1 --data fewer.csv --weights start -o tuned");
    cr_expect_float_eq(stored("tuned", "0.mean", 0), 24.5, 1e-4);
}

Test(train, each_epoch_takes_every_row_once_in_an_order_of_its_own) {
    succeeds("train offset.lua --batch 1 --epochs 2 --log log");
    json_t *steps = logged("log", "step");
    int seen[2][TABLE_ROWS] = {0}, unmoved = 0, repeated = 0;
    for (int i = 0; i < TABLE_ROWS; i++) {
        int first = (int)number_at(json_array_get(steps, i), "first");
        int second = (int)number_at(json_array_get(steps, TABLE_ROWS + i), "first");
        cr_expect(seen[0][first]++ == 0 && seen[1][second]++ == 0);
        unmoved += first == i;
        repeated += first == second;
    }
    cr_expect(unmoved < 10 && repeated < 10);
}

Test(train, the_last_batch_is_short_or_dropped) {
    succeeds("train offset.lua --no-shuffle --set lr=0 --log log");
    cr_expect_float_eq(number_at(json_array_get(logged("log", "step"), 6), "loss"), 48.5, 1e-4);
    cr_expect_float_eq(number_at(json_array_get(logged("log", "epoch"), 0), "loss"), 24.5, 1e-4);
    succeeds("train offset.lua --drop-last --log log");
    cr_expect_eq(json_array_size(logged("log", "step")), 6);
    succeeds("train offset.lua --batch all --epochs 2 --log log");
    cr_expect_eq(json_array_size(logged("log", "step")), 2);
    fails("train offset.lua --drop-last --batch 51", "leaves nothing");
}

Test(train, batch_norm_skips_a_last_batch_of_one_row) {
    put_table("odd.csv", 17);
    expect_text(succeeds("train classifier.lua -D norm=true --data odd.csv --log log -o weights").err, "has one row");
    cr_expect_eq(json_array_size(logged("log", "step")), 3 * 2);
    cr_expect(isfinite(stored("weights", "2.running_var", 0)));
}

Test(train, the_seed_decides_the_bits_and_threads_do_not) {
    succeeds("train classifier.lua --threads 1 -o one");
    succeeds("train classifier.lua --threads 3 -o three");
    succeeds("train classifier.lua --seed 1 -o other");
    cr_expect(same_contents("one", "three") && !same_contents("one", "other"));
}

/* On OpenCL, the steps after the rejected one have already run when it is replayed. */
static void expect_skipped_step(const char *backend) {
    put_text("bad.csv", "a\n4\n-1\n4\n4\n");
    Printed printed =
        succeeds("train offset.lua --data bad.csv --batch 1 --no-shuffle --log log -o weights --backend %s", backend);
    expect_text(printed.err, "step 2 was rejected");
    expect_text(printed.err, "sqrt at offset.lua:10");
    json_t *step = json_array_get(logged("log", "step"), 1);
    cr_expect(json_is_true(json_object_get(step, "rejected")) && json_is_null(json_object_get(step, "loss")));
    cr_expect_float_eq(stored("weights", "offset", 0), 2 * (1 - 0.9 * 0.9 * 0.9), 1e-6);
}

Test(train, a_rejected_step_is_explained_and_skipped) { expect_skipped_step("cpu"); }
Test(train, a_rejected_step_is_explained_and_skipped_on_opencl) { expect_skipped_step("opencl"); }

static int drains_in(int steps) {
    const char *said =
        succeeds("train offset.lua --backend opencl --data long.csv --batch 1 --steps %d --log log", steps).err;
    cr_expect_eq(json_array_size(logged("log", "step")), (size_t)steps);
    return count_text(said, "the queue drained");
}

Test(train, the_host_does_not_wait_for_opencl_at_each_step) {
    setenv("NNC_OPENCL_LIBRARY", NNC_BINARY_DIR "/tests/runtime/libfaulty_opencl.so", true);
    setenv("FAULT", "telltale", true);
    put_table("long.csv", 100);
    int few = drains_in(2);
    cr_expect_gt(few, 0);
    cr_expect_eq(drains_in(90), few);
}

Test(train, ten_rejections_in_a_row_fail_and_leave_the_old_weights) {
    put_text("bad.csv", "a\n-1\n");
    put_text("weights", "old");
    fails("train offset.lua --data bad.csv --epochs 20 -o weights", "10 steps in a row were rejected, up to step 10");
    cr_expect_str_eq(contents_of("weights").data, "old");
}

Test(train, files_that_cannot_be_written_are_refused_before_the_first_step) {
    cr_expect_str_empty(fails("train offset.lua -o absent/weights", "absent/weights").out);
    cr_expect_str_empty(fails("train offset.lua --checkpoint .", "directory").out);
    fails("train offset.lua --log ./table.csv", "will not write over");
    fails("train offset.lua -o offset.lua", "will not write over");
}

Test(train, a_program_without_inputs_needs_steps) {
    fails("train walk.lua", "give --steps");
    expect_text(succeeds("train walk.lua --steps 30 --set stride=2 --log log").out, "step 30/30  distance");
    double distance = number_at(json_array_get(logged("log", "step"), 29), "distance");
    cr_expect(distance > 60 && distance < 120);
}

Test(train, names_stay_text_in_the_log_and_the_plot) {
    succeeds("train offset.lua --epochs 3 --holdout 0.2 -D 'name=<a & \"b\">' --log log --plot curves.svg");
    number_at(json_array_get(logged("log", "step"), 0), "<a & \"b\">");
    cr_expect_eq(system("python3 -c 'import xml.dom.minidom as x; x.parse(\"curves.svg\")'"), 0);
    const char *plot = contents_of("curves.svg").data;
    expect_text(plot, ">&#60;a &#38; \"b\"&#62;<");
    cr_expect_eq(count_text(plot, "<polyline"), 3 * 2);
    cr_expect_null(strstr(plot, "nan"));

    succeeds("train offset.lua -D name=step --no-shuffle --log log");
    json_t *step = json_array_get(logged("log", "step"), 1);
    cr_expect(number_at(step, "step") == 2 && number_at(step, "output.step") == 8);
}

Test(train, a_terminal_gets_a_bar) {
    put_text("terminal.py", "import pty, sys; pty.spawn(sys.argv[1:])");
    cr_assert_eq(system("TERM=xterm python3 terminal.py '" NNC "' train offset.lua </dev/null >screen"), 0);
    const char *screen = contents_of("screen").data;
    expect_text(screen, "\repoch 1/1 [");
    expect_text(screen, " rows/s ");
    expect_text(screen, " left");
}
