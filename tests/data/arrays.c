/* npy, IDX and safetensors files, gzip, and the choice of files and formats. */
#include "frontend/data/reader.h"
#include "tests/data/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

DATA_SUITE(arrays);

#define HEADER(type, shape) "{'descr': '" type "', 'fortran_order': False, 'shape': (" shape "), }"
#define IDX_IMAGES "\0\0\x08\x03\0\0\0\2\0\0\0\2\0\0\0\3\1\2\3\4\5\6\7\x08\x09\x0a\x0b\xff"

static const Field IMAGE[] = {{.name = "x", .dtype = DTYPE_F32, .shape = {2, {2, 3}}}};
static const Field LABEL[] = {{.name = "y", .dtype = DTYPE_I32, .class_count = 5}};
static const Field BOTH[] = {
    {.name = "x", .dtype = DTYPE_F32, .shape = {2, {2, 3}}},
    {.name = "y", .dtype = DTYPE_I32, .is_target = true, .class_count = 5},
};
static const DataRequest IMAGES = {FIELDS(IMAGE)}, LABELS = {FIELDS(LABEL)};
static const float PIXELS[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 255};

static void expect_images(DataRequest request, const char *path) {
    EXPECT_VALUES(opened(request, path), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 255);
}

Test(arrays, npy_in_any_order_and_type) {
    expect_images(IMAGES, put_npy("c.npy", HEADER("<f4", "2, 2, 3"), PIXELS, sizeof PIXELS));
    expect_images(IMAGES, put_npy("flat.npy", HEADER("<f4", "2, 6"), PIXELS, sizeof PIXELS));
    expect_images(IMAGES, put_npy("unnamed.bin", HEADER("<f4", "2, 1, 2, 3"), PIXELS, sizeof PIXELS));
    const double by_columns[] = {1, 7, 4, 10, 2, 8, 5, 11, 3, 9, 6, 255};
    expect_images(IMAGES, put_npy("fortran.npy", "{'shape': (2, 2, 3), 'fortran_order': True, 'descr': '<f8'}",
                                  by_columns, sizeof by_columns));
    EXPECT_VALUES(opened(LABELS, put_npy("long.npy", HEADER("<i8", "2,"), (int64_t[]){4, 0}, 16)), 0, 4, 0);
    EXPECT_VALUES(opened(LABELS, put_npy("big.npy", HEADER(">i2", "2,"), "\0\4\0\1", 4)), 0, 4, 1);
    EXPECT_VALUES(opened(LABELS, put_npy("half.npy", HEADER("<f2", "2, 1"), "\0\x44\0\x3c", 4)), 0, 4, 1);
    EXPECT_VALUES(opened(LABELS, put_npy("bool.npy", HEADER("|b1", "2,"), "\1\0", 2)), 0, 1, 0);
}

Test(arrays, npz_holds_an_array_for_each_field) {
    Dataset *dataset = opened((DataRequest){FIELDS(BOTH)}, NNC_SOURCE_DIR "/tests/fuzz/seeds/npz/stored.npz");
    EXPECT_VALUES(dataset, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    EXPECT_VALUES(dataset, 1, 0, 1);
    const char *packed = NNC_SOURCE_DIR "/tests/fuzz/seeds/npz/packed.npz";
    expect_refusal(LABELS, packed, "no array named 'y'; the file holds 'x'");
    EXPECT_VALUES(opened((DataRequest){FIELDS(LABEL), .files = {&(DataFile){"y", packed}, 1}}, NULL), 0, 0, 1, 2, 3);

    Span bytes = contents_of(NNC_SOURCE_DIR "/tests/fuzz/seeds/npz/stored.npz");
    expect_refusal(IMAGES, put_bytes("cut.npz", (Span){bytes.data, bytes.size / 2}), "truncated or damaged");
    *(char *)memmem(bytes.data, bytes.size, &(float){11}, sizeof(float)) = 1;
    expect_refusal(IMAGES, put_bytes("changed.npz", bytes), "array 'x': it is damaged");
}

Test(arrays, long_rows_convert_in_blocks_and_a_tail) {
    enum { WIDTH = 37, VALUES = 2 * WIDTH };
    const Field wide[] = {{.name = "x", .dtype = DTYPE_F32, .shape = {1, {WIDTH}}}};
    double doubles[VALUES];
    uint8_t bytes[VALUES];
    for (int i = 0; i < VALUES; i++) doubles[i] = bytes[i] = (uint8_t)(255 - 3 * i);
    DataRequest request = {FIELDS(wide)};
    expect_values(opened(request, put_npy("u.npy", HEADER("|u1", "2, 37"), bytes, sizeof bytes)), 0, doubles, VALUES);
    expect_values(opened(request, put_npy("d.npy", HEADER("<f8", "2, 37"), doubles, sizeof doubles)), 0, doubles,
                  VALUES);
}

Test(arrays, bad_npy_files_are_refused) {
    static const char *const HEADERS[][2] = {
        {HEADER("<f4", "3, 2, 3"), "promises 72 bytes of data, but the file holds 48: it is truncated"},
        {HEADER("<f4", "1, 2, 3"), "promises 24 bytes of data, but the file holds 48"},
        {HEADER("<f4", "999999999999, 999999999999"), "more data than any file holds"},
        {HEADER("<f4", "2, 3, 2"), "field 'x' expects rows of shape [2, 3], found 2 rows of shape [3, 2]"},
        {HEADER("<U3", "4,"), "expected an array of numbers, found the type '<U3'"},
        {HEADER("<f4", "-2, 6"), "a size in 'shape'"},
        {HEADER("<f4", "1, 1, 1, 1, 1, 1, 1, 2, 6"), "the limit of 8 axes"},
        {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (12,)}", "named fields"},
        {"{'descr': '<f4', 'shape': (2, 6)}", "the npy header is damaged"},
    };
    for (int i = 0; i < COUNT(HEADERS); i++)
        expect_refusal(IMAGES, put_npy("bad.npy", HEADERS[i][0], PIXELS, sizeof PIXELS), HEADERS[i][1]);
    expect_refusal(IMAGES, put_npy("none.npy", HEADER("<f4", "0, 6"), "", 0), "is empty");
    expect_refusal(IMAGES, put_bytes("cut.npy", BYTES("\x93NUMPY\1\0\x76\0{'descr'")), "the npy header is truncated");
}

Test(arrays, no_integer_is_lost) {
    expect_refusal(LABELS, put_npy("y.npy", HEADER("<i4", "2,"), (int32_t[]){4, 5}, 8),
                   "row 2 of field 'y': 5 is out of range 0..4");
    expect_refusal(LABELS, put_npy("y.npy", HEADER("<f4", "1,"), (float[]){1.5F}, 4), "expected a whole number");
    expect_refusal(IMAGES, put_npy("x.npy", HEADER("<i4", "1, 6"), (int32_t[6]){16777217}, 24),
                   "16777217 does not fit f32 exactly");
}

Test(arrays, idx) {
    expect_images(IMAGES, put_bytes("images-idx3-ubyte", BYTES(IDX_IMAGES)));
    EXPECT_VALUES(opened(LABELS, put_bytes("y.idx", BYTES("\0\0\x0d\1\0\0\0\1\x40\x40\0\0"))), 0, 3);
    expect_refusal(IMAGES, put_bytes("cut", (Span){IDX_IMAGES, 20}), "it is truncated");
    expect_refusal(IMAGES, put_bytes("cut", (Span){IDX_IMAGES, 9}), "the IDX header is truncated");
    expect_refusal(IMAGES, put_bytes("odd", BYTES("\0\0\x42\0")), "unknown IDX element type 0x42");
}

static const char *put_tensors(const char *path, int labels) {
    nnc_stored tensors[] = {
        {.name = "extra", .type = NNC_STORED_U8, .rank = 1, .shape = {3}, .data = "abc"},
        {.name = "x", .type = NNC_STORED_F32, .rank = 3, .shape = {2, 2, 3}, .data = PIXELS},
        {.name = "y", .type = NNC_STORED_I64, .rank = 1, .shape = {labels}, .data = (int64_t[]){3, 1, 7}},
    };
    Error error;
    cr_assert(nnc_safetensors_write(path, tensors, labels ? 3 : 2, error.message), "%s", error.message);
    return path;
}

Test(arrays, safetensors) {
    DataRequest request = {FIELDS(BOTH)};
    expect_images(request, put_tensors("good.safetensors", 2));
    EXPECT_VALUES(opened(request, "good.safetensors"), 1, 3, 1);
    expect_refusal(request, put_tensors("few.safetensors", 1),
                   "field 'x' has 2 rows in few.safetensors, but field 'y'");
    expect_refusal(request, put_tensors("range.safetensors", 3), "tensor 'y': row 3 of field 'y': 7 is out of range");
    expect_refusal(request, put_tensors("x.safetensors", 0), "no tensor named 'y'; the file holds 'extra', 'x'");
    request.skip_targets = true;
    expect_images(request, "x.safetensors");
}

Test(arrays, each_field_may_have_its_own_file) {
    DataFile files[] = {{NULL, put_tensors("all.safetensors", 2)}, {"y", put_text("y.csv", "digit\n4\n2\n")}};
    DataRequest request = {FIELDS(BOTH), .files = {files, 2}};
    expect_images(request, NULL);
    EXPECT_VALUES(opened(request, NULL), 1, 4, 2);
    request.files = (DataFiles){files + 1, 1};
    expect_refusal(request, NULL, "no data file for field 'x'");
    expect_refusal(request, put_bytes("one.idx", BYTES(IDX_IMAGES)), "give each its own file");
    expect_refusal(request, put_text("data.json", "{}"), "unknown format");
    expect_refusal(request, "absent.csv", "No such file");
}

Test(arrays, gzip) {
    expect_images(IMAGES, put_gzip("images.gz", BYTES(IDX_IMAGES)));
    put_gzip("members.csv.gz", BYTES("y\n1\n"));
    EXPECT_VALUES(opened(LABELS, put_gzip("members.csv.gz", BYTES("2\n"))), 0, 1, 2);

    Span packed = contents_of("images.gz");
    expect_refusal(IMAGES, put_bytes("cut.gz", (Span){packed.data, packed.size - 1}), "the gzip data is truncated");
    ((char *)packed.data)[packed.size - 5] ^= 1;
    expect_refusal(IMAGES, put_bytes("flipped.gz", packed), "the gzip data is damaged");
}

static long peak_mib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
}

Test(arrays, a_gzip_bomb_is_refused_in_little_memory) {
    enum { MIB = 1 << 20, MEMBERS = 8192 };
    char *zeros = calloc(MIB, 1);
    Span member = contents_of(put_gzip("member.gz", (Span){zeros, MIB}));
    free(zeros);
    FILE *bomb = fopen("bomb.gz", "wb");
    for (int i = 0; i < MEMBERS; i++) fwrite(member.data, 1, member.size, bomb);
    fclose(bomb);
    expect_refusal(IMAGES, "bomb.gz", "grows past the limit of 200 times its size");
    cr_expect_lt(peak_mib(), MEMBERS / 16);
}

Test(arrays, a_large_file_is_mapped_and_not_loaded) {
    enum { ROWS = 1000000000 };
    const char *path = put_npy("large.npy", HEADER("<f4", "1000000000, 6"), "", 0);
    struct stat header;
    int file = open(path, O_WRONLY);
    cr_assert(fstat(file, &header) == 0);
    cr_assert_eq(pwrite(file, PIXELS, 24, header.st_size + (ROWS - 1) * 24LL), 24);
    close(file);

    float batch[12];
    dataset_gather(opened(IMAGES, path), 0, (int[]){ROWS - 1, 5}, 2, batch);
    cr_expect(batch[0] == 1 && batch[5] == 6 && batch[6] == 0);
    cr_expect_lt(peak_mib(), 200);
}
