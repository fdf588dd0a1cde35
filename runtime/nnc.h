/* The runtime of nnc: it runs a compiled model inside your program. It never prints or exits, and has no global state.
   One thread at a time may call into a model; separate models are independent. */
#ifndef NNC_H
#define NNC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
    NNC_OK,
    NNC_REJECTED, /* the guard met a bad index or a value that is not finite, and the run changed nothing */
    NNC_INVALID,  /* a wrong argument, or a file with the wrong contents */
    NNC_IO,
    NNC_DEVICE,
    NNC_MEMORY,
} nnc_status;

typedef enum { NNC_F32, NNC_I32, NNC_U8 } nnc_type;

typedef enum {
    NNC_INPUT,
    NNC_PARAMETER,
    NNC_BUFFER, /* saved with the weights, as running statistics are */
    NNC_STATE,  /* like the next three, saved in checkpoints only */
    NNC_OPTIMIZER,
    NNC_SETTING,
    NNC_COUNTER,
    NNC_OUTPUT,
} nnc_role;

enum { NNC_MAX_RANK = 8 };

typedef struct nnc_program nnc_program; /* `nnc compile` writes one, named NAME_program */
typedef struct nnc_model nnc_model;

/* The processes that run a program from `nnc compile --processes N` together. They must make the same runs. */
typedef struct {
    int process, processes; /* this one's number, from 0, and N */
    /* Replaces each value by its sum over all the processes, with the same bits on each, and returns 0 on success. */
    int (*sum)(void *context, float *values, size_t count);
    void *context;
} nnc_group;

/* Zeros mean one thread of the CPU. */
typedef struct {
    const char *device; /* "cpu", "opencl" or "opencl:N", as `nnc devices` numbers them */
    int threads;        /* the caller's included; the results do not depend on it */
    uint64_t seed;
    const char *cache;      /* a folder in which to keep built OpenCL programs */
    const nnc_group *group; /* NULL for a program of one process; it is copied */
    void *reserved[3];
} nnc_options;

/* Allocates everything and runs `init`. `options` may be NULL. After a failure, `*model` still answers nnc_error and
   must be closed. */
nnc_status nnc_open(const nnc_program *program, const nnc_options *options, nnc_model **model);
void nnc_close(nnc_model *model);
/* The last failure, as a sentence that lasts until the next call. */
const char *nnc_error(const nnc_model *model);

/* Write an input, read an output, or do either to any other tensor. Values are row-major, in the script's shapes.
   `bytes` covers the leading rows of an input or output, and the whole of anything else. An input keeps its value until
   it is written again; an output is what the last run to produce it gave. */
nnc_status nnc_write(nnc_model *model, const char *name, const void *data, size_t bytes);
nnc_status nnc_read(nnc_model *model, const char *name, void *data, size_t bytes);
/* The memory of the input of that name, or else of the output, to use in place of nnc_write and nnc_read. It is valid
   until nnc_move or nnc_close. */
nnc_status nnc_buffer(nnc_model *model, const char *name, void **pointer);

/* Runs an entry, such as "train" or "predict", on `rows` rows: 0 if it has no inputs. It allocates nothing. */
nnc_status nnc_run(nnc_model *model, const char *entry, int rows);
/* With several processes, `rows` is still the whole batch. This returns how many of them are this process's, from row
   `*first` on: it writes only those, at the start of each input. Outputs are whole, and the same on every process. */
int nnc_own_rows(const nnc_model *model, int rows, int *first);

typedef struct {
    const char *name;
    nnc_role role;
    nnc_type type;
    int32_t rank;
    int32_t shape[NNC_MAX_RANK]; /* of an input or output, at the largest batch */
    size_t bytes;
} nnc_info;

/* Describes tensor 0, 1, ...; past the last, it returns NNC_INVALID. */
nnc_status nnc_describe(nnc_model *model, int index, nnc_info *info);

/* A checkpoint holds all that training needs to go on, on any device. The file appears whole or not at all. nnc_load
   also takes plain weights, and changes nothing if it fails. */
nnc_status nnc_save(nnc_model *model, const char *path);
nnc_status nnc_load(nnc_model *model, const char *path);
/* The same bytes, in memory. `*size` receives the checkpoint's size; a NULL `buffer` asks for that alone. */
nnc_status nnc_save_memory(nnc_model *model, void *buffer, size_t capacity, size_t *size);
nnc_status nnc_load_memory(nnc_model *model, const void *buffer, size_t size);

/* Carries every tensor to another device. If it fails, the model stays where it was. */
nnc_status nnc_move(nnc_model *model, const char *device);

/* An accumulator for gradients that the host sums from very large and very small terms. It maps an index, from 0, to a
   pair (p, n) that stands for exp(p) - exp(n). A call that fails leaves it as it was. */
typedef struct nnc_sparse nnc_sparse;

typedef struct {
    int64_t index;
    double value;
} nnc_sparse_item;

nnc_sparse *nnc_sparse_new(void); /* NULL when memory has run out */
void nnc_sparse_free(nnc_sparse *sparse);
const char *nnc_sparse_error(const nnc_sparse *sparse);
nnc_status nnc_sparse_add(nnc_sparse *sparse, int64_t index, double value);
/* A `p` or `n` of minus infinity is an absent term. */
nnc_status nnc_sparse_add_log(nnc_sparse *sparse, int64_t index, double p, double n);
/* Adds the parts to `sum`, in order. The result does not depend on `threads`. */
nnc_status nnc_sparse_union(nnc_sparse *sum, nnc_sparse *const *parts, size_t count, int threads);
/* The items in index order. They last until the next call on `sparse`. */
nnc_status nnc_sparse_list(nnc_sparse *sparse, const nnc_sparse_item **items, size_t *count);
/* Subtracts gain * value from those elements of a tensor. If a result is not finite, it returns NNC_REJECTED and
   changes nothing. Its failures are the model's. */
nnc_status nnc_sparse_apply(nnc_model *model, const char *name, nnc_sparse *sparse, double gain);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
