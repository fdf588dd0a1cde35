#include "frontend/data/predictions.h"
#include "tests/data/files.h"

#include <unistd.h>

DATA_SUITE(predictions);

static const char *const CLASSES[] = {"a, \"b\"", "=1+1"};
static const Field INPUTS[] = {
    {.name = "x", .dtype = DTYPE_F32},
    {.name = "label", .dtype = DTYPE_I32, .is_target = true, .class_count = 2, .class_names = CLASSES},
};
static const Field OUTPUTS[] = {
    {.name = "output", .dtype = DTYPE_F32, .shape = {1, {2}}},
    {.name = "label", .dtype = DTYPE_I32},
};
static const float SCORES[] = {0.1F, -2, 1e-8F, 16777216};
static const int32_t LABELS[] = {0, 1};

static PredictionsRequest request_for(const char *path, int outputs, bool keeps_id) {
    static const char *const KEEP[] = {"id"};
    DataRequest data = {FIELDS(INPUTS), .skip_targets = true, .keep = KEEP, .keep_count = keeps_id};
    return (PredictionsRequest){path, OUTPUTS, outputs, opened(data, put_text("in.csv", "id,x\n007,1\n\"a\nb\",2\n"))};
}

static const char *predict(PredictionsRequest request) {
    Error error = {0};
    Predictions *predictions = predictions_open(&request, &error);
    cr_assert(predictions, "%s", error.message);
    for (int row = 0; row < 2; row++)
        cr_assert(predictions_add(predictions, (const void *[]){SCORES + 2 * row, LABELS + row}, 1, &error));
    cr_assert(predictions_commit(predictions, &error), "%s", error.message);
    predictions_close(predictions);
    return request.path;
}

Test(predictions, a_table_names_the_best_class_and_keeps_text_as_text) {
    cr_expect_str_eq(contents_of(predict(request_for("out.csv", 1, true))).data,
                     "id,output,\"output.a, \"\"b\"\"\",output.=1+1\n"
                     "007,\"a, \"\"b\"\"\",0.100000001,-2\n"
                     "\"a\nb\",'=1+1,9.99999994e-09,16777216\n");
}

Test(predictions, every_format_reads_back) {
    Field fields[] = {OUTPUTS[0], INPUTS[1]};
    const char *const paths[] = {"out.csv", "out.tsv", "out.safetensors", "out.npy"};
    for (int i = 0; i < COUNT(paths); i++) {
        int count = i < 3 ? 2 : 1;
        Dataset *dataset =
            opened((DataRequest){.fields = fields, .field_count = count}, predict(request_for(paths[i], count, false)));
        EXPECT_VALUES(dataset, 0, 0.1, -2, 1e-8, 16777216);
        if (count == 2) EXPECT_VALUES(dataset, 1, 0, 1);
    }
}

static void expect_unwritable(PredictionsRequest request, const char *cause) {
    Error error = {0};
    cr_expect_null(predictions_open(&request, &error));
    expect_cause(&error, cause);
    cr_expect_neq(access(request.path, F_OK), 0);
}

Test(predictions, what_cannot_be_written_is_refused_at_once) {
    expect_unwritable(request_for("out.npy", 2, false), "an npy file holds one array");
    expect_unwritable(request_for("out.safetensors", 1, true), "--keep copies text");
    expect_unwritable(request_for("out.xlsx", 1, false), "expected the extension");
    expect_unwritable(request_for("absent/out.csv", 1, false), "absent/out.csv");
}

Test(predictions, an_unfinished_run_leaves_the_old_file) {
    PredictionsRequest request = request_for(put_text("out.csv", "old"), 1, false);
    Error error;
    Predictions *predictions = predictions_open(&request, &error);
    cr_assert(predictions && predictions_add(predictions, (const void *[]){SCORES}, 1, &error));
    cr_expect_not(predictions_commit(predictions, &error));
    predictions_close(predictions);
    cr_expect_str_eq(contents_of("out.csv").data, "old");
}
