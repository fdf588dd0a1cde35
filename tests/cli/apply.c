/* The commands that apply a model: eval, predict and run. */
#include "tests/cli/program.h"

#include <unistd.h>

CLI_SUITE(apply);

Test(apply, eval_weighs_rows_and_sums_the_parts_of_a_ratio_apart) {
    Printed printed = succeeds("eval offset.lua --data table.csv --json");
    expect_text(printed.err, "no --weights");
    json_t *result = parsed(printed.out);
    cr_expect_eq(json_object_size(result), 4);
    cr_expect_eq(number_at(result, "rows"), TABLE_ROWS);
    cr_expect_float_eq(number_at(result, "loss"), 24.5, 1e-5);
    cr_expect_float_eq(number_at(result, "large"), 47, 1e-5);
    fails("eval offset.lua", "give --data");
}

Test(apply, predict_keeps_columns_and_needs_no_targets) {
    succeeds("train classifier.lua --epochs 10 --checkpoint saved");
    put_text("new.csv", "b,id,a\n0,\"one, two\",20\n9,three,20\n");
    Printed printed = succeeds("predict classifier.lua --weights saved --data new.csv --keep id");
    cr_expect_str_empty(printed.err);
    expect_text(printed.out, "id,output,output.low,output.high\n\"one, two\",low,");
    expect_text(printed.out, "\nthree,high,");
    fails("predict classifier.lua --data table.csv --entry eval", "one result for each row");
}

Test(apply, predict_runs_an_entry_without_inputs_once) {
    put_text("made.lua", "local nnc = require 'nnc'\n"
                         "local function pairs_of() return nnc.arange(6):reshape(3, 2) end\n"
                         "return nnc.program { net = nnc.nn.Module {}, entries = {\n"
                         "  rows = { run = function() return { a = pairs_of(), b = nnc.ones(3) } end },\n"
                         "  mixed = { run = function() return { a = nnc.arange(2), b = pairs_of():sum() } end } } }\n");
    cr_expect_str_eq(succeeds("predict made.lua --entry rows").out, "a.0,a.1,b\n0,1,1\n2,3,1\n4,5,1\n");
    cr_expect_str_eq(succeeds("predict made.lua --entry mixed").out, "a.0,a.1,b\n0,1,15\n");
    succeeds("predict made.lua --entry rows -o made.safetensors");
    cr_expect_eq(stored("made.safetensors", "a", 5), 5);
    fails("predict made.lua --entry rows --keep id", "no column for --keep");
    fails("predict made.lua --entry rows --data table.csv", "--data has no use");
}

Test(apply, a_rejected_prediction_names_its_rows_and_writes_nothing) {
    put_text("bad.csv", "a\n1\n1\n1\n-1\n1\n");
    fails("predict offset.lua --data bad.csv --batch 2 -o out.csv", "rows 3 to 4");
    cr_expect_neq(access("out.csv", F_OK), 0);
    fails("predict offset.lua --data table.csv -o table.csv", "will not write over");
}

Test(apply, weights_that_do_not_fit_are_all_listed) {
    succeeds("train classifier.lua --epochs 1 -o narrow");
    const char *listed = fails("eval classifier.lua -D width=9 --data table.csv --weights narrow", "1.weight").err;
    expect_text(listed, "1.bias");
    expect_text(listed, "4.weight");
    put_table("fewer.csv", 16);
    listed =
        succeeds("train classifier.lua -D width=9 --data fewer.csv --weights narrow --partial --epochs 0 -o wide").err;
    cr_expect_eq(count_text(listed, "skipped: "), 3);
    expect_text(listed, "loaded 3 tensors and skipped 3");
    cr_expect_eq(stored("wide", "4.bias", 1), stored("narrow", "4.bias", 1));
    cr_expect_float_eq(stored("wide", "0.mean", 0), 24.5, 1e-4);
}

Test(apply, a_script_drives_instances) { expect_text(succeeds("run instances.lua opencl").out, "all passed"); }

Test(apply, a_script_drives_the_interpreter) {
    expect_text(succeeds("run --backend reference instances.lua cpu").out, "all passed");
}

Test(apply, run_passes_arguments_on_and_reports_the_line_of_an_error) {
    put_text("echo.lua", "print(require('nnc').args.n + 1, ...)\nprint(arg[2])\n");
    cr_expect_str_eq(succeeds("run -D n=2 echo.lua a --help").out, "3\ta\t--help\n--help\n");
    put_text("wrong.lua", "local walk = require('nnc').load('walk.lua'):open()\nwalk:run('fly')\n");
    fails("run wrong.lua", "wrong.lua:2: ");
}
