#include "helpers.h"

#include "runtime/os/file.h"

#include <dirent.h>
#include <ftw.h>
#include <unistd.h>

static char folder_name[] = "/tmp/nnc-runtime-XXXXXX";

void enter_folder(void) { cr_assert(mkdtemp(folder_name) && chdir(folder_name) == 0); }

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void leave_folder(void) { nftw(folder_name, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

int files_in(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return 0;
    int count = 0;
    while (readdir(listing)) count++;
    closedir(listing);
    return count - 2;
}

nnc_model *open_model(const nnc_program *program, nnc_options options) {
    nnc_model *model = NULL;
    nnc_status status = nnc_open(program, &options, &model);
    OK(model, status);
    return model;
}

void expect_no_model(const nnc_program *program, nnc_options options, nnc_status status, const char *words) {
    nnc_model *model = NULL;
    nnc_status found = nnc_open(program, &options, &model);
    FAILS(model, found, status, words);
    FAILS(model, nnc_run(model, "init", 0), NNC_INVALID, words);
    nnc_close(model);
}

Batch batch_at(int step) {
    Batch batch;
    for (int row = 0; row < ROWS; row++) {
        batch.label[row] = (step + row * row + row / 3) % CLASSES;
        for (int f = 0; f < FEATURES; f++)
            batch.x[row][f] = (float)((step * 7 + row * 5 + f * f * 3) % 11) / 8 + (float)(f == batch.label[row]);
    }
    return batch;
}

void write_batch(nnc_model *model, const Batch *batch) {
    OK(model, nnc_write(model, "x", batch->x, sizeof batch->x));
    OK(model, nnc_write(model, "label", batch->label, sizeof batch->label));
}

float train_steps(nnc_model *model, int first, int count) {
    for (int step = first; step < first + count; step++) {
        Batch batch = batch_at(step);
        write_batch(model, &batch);
        OK(model, nnc_run(model, "train", ROWS));
    }
    float loss = 0;
    OK(model, nnc_read(model, "loss", &loss, sizeof loss));
    return loss;
}

Blob checkpoint_of(nnc_model *model) {
    Blob blob = {0};
    OK(model, nnc_save_memory(model, NULL, 0, &blob.size));
    blob.data = malloc(blob.size + 1);
    OK(model, nnc_save_memory(model, blob.data, blob.size, &blob.size));
    return blob;
}

Blob file_bytes(const char *path) {
    char error[NNC_ERROR_BYTES];
    nnc_file_view view;
    cr_assert(nnc_file_open(&view, path, error), "%s", error);
    Blob blob = {memcpy(malloc(view.size + 1), view.data, view.size), view.size};
    nnc_file_close(&view);
    return blob;
}

void put_file(const char *path, Blob bytes) {
    char error[NNC_ERROR_BYTES];
    cr_assert(nnc_file_write(path, bytes.data, bytes.size, error), "%s", error);
}

bool same_bytes(Blob a, Blob b) { return a.size == b.size && memcmp(a.data, b.data, a.size) == 0; }

bool holds_state(nnc_model *model, Blob checkpoint) {
    Blob now = checkpoint_of(model);
    bool same = same_bytes(now, checkpoint);
    free(now.data);
    return same;
}
