/* How fast tables are read and shuffled rows are gathered. Build the target bench_data, and run it in a folder that has
   room for 300 MB. */
#include "frontend/data/dataset.h"
#include "frontend/data/npy.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { COLUMNS = 20, TABLE_ROWS = 100000, IMAGES = 60000, PIXELS = 784, BATCH = 128, ROUNDS = 5 };

static const char *const CLASSES[] = {"setosa", "versicolor", "virginica"};

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static FILE *create(const char *path) {
    FILE *file = fopen(path, "wbx");
    if (file) return file;
    perror(path);
    exit(1);
}

static Dataset *open_file(const DataFile *file, const Field *fields, int count) {
    Error error;
    Dataset *dataset = dataset_open(&(DataRequest){.fields = fields, .field_count = count, .files = {file, 1}}, &error);
    if (dataset) return dataset;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static void time_table(int rows, int digits) {
    const DataFile table = {.path = "bench_data.csv"};
    const Field fields[] = {
        {.name = "x", .dtype = DTYPE_F32, .shape = {1, {COLUMNS}}},
        {.name = "y", .dtype = DTYPE_I32, .is_target = true, .class_count = 3, .class_names = CLASSES},
    };
    FILE *file = create(table.path);
    for (int row = -1; row < rows; row++) {
        for (int column = 0; column < COLUMNS; column++)
            if (row < 0) fprintf(file, "c%d,", column);
            else fprintf(file, "%.*g,", digits, 200 * drand48() - 100);
        fprintf(file, "%s\n", row < 0 ? "y" : CLASSES[row % 3]);
    }
    double megabytes = (double)ftell(file) / 1e6, best = 1e9;
    fclose(file);
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_seconds();
        dataset_close(open_file(&table, fields, 2));
        double seconds = cpu_seconds() - start;
        if (seconds < best) best = seconds;
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("CSV, %d digits, %.0f MB: %.3f s, %.0f MB/s; peak memory so far %ld MB\n", digits, megabytes, best,
           megabytes / best, usage.ru_maxrss / 1000);
    remove(table.path);
}

static void time_gathering(DType dtype) {
    static float batch[BATCH * PIXELS];
    const DataFile images = {.path = "bench_data.npy"};
    const Field field = {.name = "x", .dtype = dtype, .shape = {1, {PIXELS}}};
    FILE *file = create(images.path);
    npy_write_header(file, &field, IMAGES);
    for (int row = 0; row < IMAGES; row++) fwrite(batch, dtype_size(dtype), PIXELS, file);
    fclose(file);

    static int order[IMAGES];
    for (int i = 0; i < IMAGES; i++) {
        int other = (int)(lrand48() % (i + 1));
        order[i] = order[other];
        order[other] = i;
    }
    Dataset *dataset = open_file(&images, &field, 1);
    double start = cpu_seconds();
    const int batches = IMAGES / BATCH;
    for (int i = 0; i < ROUNDS * batches; i++) dataset_gather(dataset, 0, order + i % batches * BATCH, BATCH, batch);
    printf("gathering %d shuffled rows of %d %s: %.1f us\n", BATCH, PIXELS, dtype_name(dtype),
           (cpu_seconds() - start) / (ROUNDS * batches) * 1e6);
    dataset_close(dataset);
    remove(images.path);
}

int main(void) {
    time_table(TABLE_ROWS, 6);
    time_table(TABLE_ROWS, 17);
    time_table(10 * TABLE_ROWS, 6);
    time_gathering(DTYPE_U8);
    time_gathering(DTYPE_F32);
}
