/* Learns Fashion-MNIST through the C API, and prints the test accuracy after each epoch.
   usage: fashion [EPOCHS [FOLDER]] */
#include "fashion_mlp.h"
#include "must.h"

#include <string.h>
#include <zlib.h>

enum { BATCH = 128, PIXELS = 28 * 28, TRAINING_ROWS = 60000, TEST_ROWS = 10000, CLASSES = 10 };

/* The bytes of an IDX file that follow its header. */
static uint8_t *read_idx(const char *folder, const char *name, int axes, int size) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-idx%d-ubyte.gz", folder, name, axes);
    gzFile file = gzopen(path, "rb");
    uint8_t *bytes = malloc((size_t)size);
    if (!file || !bytes || gzseek(file, 4 + 4 * axes, SEEK_SET) < 0 || gzread(file, bytes, (unsigned)size) != size) {
        fprintf(stderr, "cannot read %s, which Debian's dataset-fashion-mnist has\n", path);
        exit(EXIT_FAILURE);
    }
    gzclose(file);
    return bytes;
}

static void train_epoch(nnc_model *model, const uint8_t *images, const uint8_t *labels) {
    uint8_t batch_images[BATCH][PIXELS];
    int32_t batch_labels[BATCH];
    for (int step = 0; step < TRAINING_ROWS / BATCH; step++) {
        for (int row = 0; row < BATCH; row++) {
            int drawn = rand() % TRAINING_ROWS;
            memcpy(batch_images[row], images + drawn * PIXELS, PIXELS);
            batch_labels[row] = labels[drawn];
        }
        must(nnc_write(model, "image", batch_images, sizeof batch_images), &model);
        must(nnc_write(model, "label", batch_labels, sizeof batch_labels), &model);
        must(nnc_run(model, "train", BATCH), &model);
    }
}

static double accuracy(nnc_model *model, const uint8_t *images, const uint8_t *labels) {
    int right = 0;
    for (int first = 0; first < TEST_ROWS; first += BATCH) {
        int rows = TEST_ROWS - first < BATCH ? TEST_ROWS - first : BATCH;
        float scores[BATCH][CLASSES];
        must(nnc_write(model, "image", images + first * PIXELS, (size_t)rows * PIXELS), &model);
        must(nnc_run(model, "predict", rows), &model);
        must(nnc_read(model, "output", scores, (size_t)rows * sizeof scores[0]), &model);
        for (int row = 0; row < rows; row++) {
            int best = 0;
            for (int c = 1; c < CLASSES; c++)
                if (scores[row][c] > scores[row][best]) best = c;
            right += best == labels[first + row];
        }
    }
    return (double)right / TEST_ROWS;
}

int main(int argc, char **argv) {
    long epochs = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    const char *folder = argc > 2 ? argv[2] : "/usr/share/datasets/fashion-mnist";
    uint8_t *images = read_idx(folder, "train-images", 3, TRAINING_ROWS * PIXELS);
    uint8_t *labels = read_idx(folder, "train-labels", 1, TRAINING_ROWS);
    uint8_t *test_images = read_idx(folder, "t10k-images", 3, TEST_ROWS * PIXELS);
    uint8_t *test_labels = read_idx(folder, "t10k-labels", 1, TEST_ROWS);

    nnc_model *model;
    must(nnc_open(&fashion_mlp_program, &(nnc_options){.threads = 2, .seed = 1}, &model), &model);
    for (long epoch = 1; epoch <= epochs; epoch++) {
        train_epoch(model, images, labels);
        printf("epoch %ld: test accuracy %.4f\n", epoch, accuracy(model, test_images, test_labels));
    }
    must(nnc_save(model, "fashion.safetensors"), &model);
    nnc_close(model);
    free(images), free(labels), free(test_images), free(test_labels);
}
