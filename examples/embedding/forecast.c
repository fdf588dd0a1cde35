/* Reads one number a line, prints its forecast of the next, and learns as it goes. All that it knows lives in a save
   file of its own, so a later run carries on where this one stopped.
   usage: forecast SAVE_FILE < readings */
#include "forecast.h"
#include "must.h"

#include <errno.h>
#include <string.h>

enum { WINDOW = 8 };

/* The file holds this, followed by the model's checkpoint. */
typedef struct {
    uint64_t readings;
    float recent[WINDOW];
} Memory;

static void stop(const char *path, const char *reason) {
    fprintf(stderr, "%s: %s\n", path, reason);
    exit(EXIT_FAILURE);
}

static void load(nnc_model *model, Memory *memory, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file && errno == ENOENT) return;
    if (!file || fseek(file, 0, SEEK_END) != 0) stop(path, strerror(errno));
    long size = ftell(file) - (long)sizeof *memory;
    char *checkpoint = size > 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)size) : NULL;
    if (!checkpoint || !fread(memory, sizeof *memory, 1, file) || !fread(checkpoint, (size_t)size, 1, file))
        stop(path, "not a save file");
    if (nnc_load_memory(model, checkpoint, (size_t)size) != NNC_OK) stop(path, nnc_error(model));
    free(checkpoint);
    fclose(file);
}

/* The old file stays until the new one is complete. */
static void save(nnc_model *model, const Memory *memory, const char *path) {
    size_t size;
    must(nnc_save_memory(model, NULL, 0, &size), &model);
    char *checkpoint = malloc(size), draft[4096];
    snprintf(draft, sizeof draft, "%s.new", path);
    FILE *file = checkpoint ? fopen(draft, "wb") : NULL;
    if (!file) stop(path, strerror(errno));
    must(nnc_save_memory(model, checkpoint, size, &size), &model);
    if (!fwrite(memory, sizeof *memory, 1, file) || !fwrite(checkpoint, size, 1, file) || fclose(file) != 0 ||
        rename(draft, path) != 0)
        stop(path, strerror(errno));
    free(checkpoint);
}

static void learn(nnc_model *model, Memory *memory, float reading) {
    must(nnc_write(model, "recent", memory->recent, sizeof memory->recent), &model);
    must(nnc_write(model, "reading", &reading, sizeof reading), &model);
    /* The guard rejects a reading that is infinite or NaN, and the model is then as it was. */
    nnc_status status = nnc_run(model, "train", 1);
    if (status == NNC_REJECTED) return;
    must(status, &model);
    memmove(memory->recent, memory->recent + 1, (WINDOW - 1) * sizeof reading);
    memory->recent[WINDOW - 1] = reading;
    memory->readings++;
}

static float forecast(nnc_model *model, const Memory *memory) {
    float next;
    must(nnc_write(model, "recent", memory->recent, sizeof memory->recent), &model);
    must(nnc_run(model, "predict", 1), &model);
    must(nnc_read(model, "output", &next, sizeof next), &model);
    return next;
}

int main(int argc, char **argv) {
    if (argc != 2) stop("usage", "forecast SAVE_FILE < readings");
    nnc_model *model;
    must(nnc_open(&forecast_program, NULL, &model), &model);
    Memory memory = {0};
    load(model, &memory, argv[1]);
    for (char line[256], *end; fgets(line, sizeof line, stdin);) {
        float reading = strtof(line, &end);
        if (end == line || end[strspn(end, " \t\r\n")]) fprintf(stderr, "skipped, since it is no number: %s", line);
        else learn(model, &memory, reading);
        printf("%.6f\n", forecast(model, &memory));
    }
    save(model, &memory, argv[1]);
    fprintf(stderr, "%llu readings so far\n", (unsigned long long)memory.readings);
    nnc_close(model);
}
