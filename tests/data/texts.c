/* FANN's data files, and plain text. */
#include "tests/data/files.h"

DATA_SUITE(texts);

static const Field PAIR[] = {
    {.name = "want", .dtype = DTYPE_F32, .is_target = true},
    {.name = "given", .dtype = DTYPE_F32, .shape = {1, {2}}},
};

Test(texts, fann_data_is_split_by_any_white_space) {
    static const char *const FILES[][2] = {
        {"lines.data", "2 2 1\n1 -0.5\n3\n4 5e-1\n6\n"},
        {"one_line.train", "2 2 1 1 -0.5 3 4 .5 6"},
        {"windows.test", "\xef\xbb\xbf\r\n2\t2\t1 \r\n1\t-0.5\r\n3\r\n\r\n4  0.5\r\n6\r\n"},
    };
    for (int i = 0; i < COUNT(FILES); i++) {
        Dataset *dataset = opened((DataRequest){FIELDS(PAIR)}, put_text(FILES[i][0], FILES[i][1]));
        EXPECT_VALUES(dataset, 0, 3, 6);
        EXPECT_VALUES(dataset, 1, 1, -0.5, 4, 0.5);
    }
    EXPECT_VALUES(opened((DataRequest){FIELDS(PAIR), .skip_targets = true}, "lines.data"), 1, 1, -0.5, 4, 0.5);
}

Test(texts, whole_numbers_that_do_not_count_the_rest_are_a_table) {
    FieldColumns want = {"want", {(const char *const[]){"3"}, 1}};
    DataRequest request = {FIELDS(PAIR), .options = {.headerless = true, .columns = &want, .column_count = 1}};
    EXPECT_VALUES(opened(request, put_text("table.data", "2 2 1\n4 5 6\n")), 0, 1, 6);
    EXPECT_VALUES(opened(request, put_text("fann.data", "1 2 1\n4 5 6\n")), 0, 6);
}

Test(texts, bad_fann_data_is_refused) {
    static const char *const FILES[][2] = {
        {"999999999999 2 1\n1 2\n3\n", "the header promises more rows than the file holds: it ends on line 3"},
        {"1 2 1\n1 2\n3\n4\n", "line 4: more values follow the 1 rows"},
        {"1 3 1\n1 2 3\n4\n", "field 'given' expects 2 values in a row, but the header gives 3 inputs"},
        {"1 2 1\n1 two\n3\n", "line 2: expected a number such as -1.5, found 'two'"},
        {"1 2 1\n1,2 3\n3\n", "line 2: expected a number such as -1.5, found '1,2'"},
        {"0 2 1\n", "no rows"},
        {"5 1 3\n4 2 1\n", "if the file is a table without a header, set data.header = false"},
    };
    for (int i = 0; i < COUNT(FILES); i++)
        expect_refusal((DataRequest){FIELDS(PAIR)}, put_text("bad.data", FILES[i][0]), FILES[i][1]);
}

Test(texts, text_gives_windows_and_the_bytes_one_later) {
    Field fields[] = {
        {.name = "x", .dtype = DTYPE_I32, .shape = {1, {3}}, .class_count = 128},
        {.name = "y", .dtype = DTYPE_I32, .shape = {1, {3}}, .class_count = 128, .is_target = true},
    };
    DataRequest request = {FIELDS(fields)};
    const char *path = put_text("book.txt", "abcdefgh");
    EXPECT_VALUES(opened(request, path), 0, 'a', 'b', 'c', 'd', 'e', 'f');
    EXPECT_VALUES(opened(request, path), 1, 'b', 'c', 'd', 'e', 'f', 'g');
    expect_refusal(request, put_text("short.txt", "abc"), "a row takes 4 bytes, but the text has only 3");
    expect_refusal(request, put_text("accent.txt", "one\ncaf\u00e9"), "line 2: byte 195 is out of range 0..127");

    request.options.stride = 2;
    fields[1].shape = (Shape){0};
    EXPECT_VALUES(opened(request, path), 0, 'a', 'b', 'c', 'c', 'd', 'e', 'e', 'f', 'g');
    EXPECT_VALUES(opened(request, path), 1, 'd', 'f', 'h');
    expect_refusal((DataRequest){FIELDS(PAIR)}, path, "no column 'want'");
}
