/* Trains the program `model` on the batches on standard input, each its inputs in turn, and writes each weight's
   name, size and values to standard output. With COUNT_ALLOCATIONS, it fails if a run allocates.
   usage: trainer DEVICE THREADS ROWS [CHECKPOINT] */
#include "nnc.h"

#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const nnc_program model_program;

static _Atomic int allocations;
static char values[1 << 20];

#ifdef COUNT_ALLOCATIONS
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size), *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return allocations++, __libc_realloc(old, size); }
void *aligned_alloc(size_t alignment, size_t size) { return allocations++, __libc_memalign(alignment, size); }
#endif

static void require(bool holds, const char *otherwise) {
    if (holds) return;
    fprintf(stderr, "%s\n", otherwise);
    exit(EXIT_FAILURE);
}

static void check(nnc_status status, nnc_model *const *model) { require(status == NNC_OK, nnc_error(*model)); }

static bool read_batch(nnc_model *model) {
    nnc_info info;
    for (int t = 0; nnc_describe(model, t, &info) == NNC_OK; t++) {
        if (info.role != NNC_INPUT) continue;
        if (fread(values, info.bytes, 1, stdin) != 1) return false;
        check(nnc_write(model, info.name, values, info.bytes), &model);
    }
    return true;
}

static void print_weights(nnc_model *model) {
    nnc_info info;
    for (int t = 0; nnc_describe(model, t, &info) == NNC_OK; t++) {
        if (info.role != NNC_PARAMETER && info.role != NNC_BUFFER) continue;
        check(nnc_read(model, info.name, values, info.bytes), &model);
        printf("%s %zu\n", info.name, info.bytes);
        fwrite(values, info.bytes, 1, stdout);
    }
}

/* Leaves out the pages of libc and other files. */
static void print_memory(void) {
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[200]; status && fgets(line, sizeof line, status);)
        if (strstr(line, "RssAnon")) fputs(line, stderr);
    if (status) fclose(status);
}

int main(int argc, char **argv) {
    require(argc >= 4 && setlocale(LC_ALL, ""), "wrong arguments, or no such locale");
    nnc_options options = {.device = argv[1], .threads = (int)strtol(argv[2], NULL, 10), .seed = 3};
    nnc_model *model;
    check(nnc_open(&model_program, &options, &model), &model);
    fprintf(stderr, "allocations: %d\ndecimal: %s\n", allocations, localeconv()->decimal_point);
    while (read_batch(model)) {
        int before = allocations;
        nnc_status status = nnc_run(model, "train", (int)strtol(argv[3], NULL, 10));
        require(status == NNC_OK || status == NNC_REJECTED, nnc_error(model));
        require(allocations == before, "nnc_run allocated");
    }
#ifdef WITH_FILES
    if (argc > 4) check(nnc_save(model, argv[4]), &model);
    if (argc > 4) check(nnc_load(model, argv[4]), &model);
#endif
    print_memory();
    print_weights(model);
    nnc_close(model);
}
