/* All that nnc asks of MPI. It is a module of its own, so that nnc builds and starts without MPI. */
#ifndef NNC_FRONTEND_MPI_MODULE_H
#define NNC_FRONTEND_MPI_MODULE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct MpiWorld MpiWorld;

/* The module exports one, as `nnc_mpi`. Calls that return an int return 0, or MPI's error code. */
typedef struct {
    const char *version; /* of nnc */
    MpiWorld *(*open)(int *process, int *processes);
    int (*sum)(float *values, size_t count);
    /* `all` receives the `bytes` of each process in turn. */
    int (*gather)(const void *own, int bytes, void *all);
    /* Whether all the processes come here within the time, whatever other call they may be waiting in now. */
    bool (*meet)(MpiWorld *world, double seconds);
    /* Unless they have all met, it ends every process with an error, and does not return. */
    void (*close)(MpiWorld *world, bool met);
} MpiModule;

#endif
