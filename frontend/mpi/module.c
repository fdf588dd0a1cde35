#include "frontend/mpi/module.h"

#include <mpi.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_FLOATS = 1 << 28 }; /* in one call, whose count is an int */

struct MpiWorld {
    MPI_Comm meeting; /* apart from the other calls, which must come in one order on every process */
};

static MpiWorld *open_world(int *process, int *processes) {
    int threading;
    MpiWorld *world = malloc(sizeof *world);
    if (!world || MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading) != MPI_SUCCESS) {
        free(world);
        return NULL;
    }
    MPI_Comm_rank(MPI_COMM_WORLD, process);
    MPI_Comm_size(MPI_COMM_WORLD, processes);
    MPI_Comm_dup(MPI_COMM_WORLD, &world->meeting);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    return world;
}

static int sum(float *values, size_t count) {
    int code = MPI_SUCCESS;
    for (size_t done = 0; done < count && code == MPI_SUCCESS; done += MOST_FLOATS) {
        int part = count - done < MOST_FLOATS ? (int)(count - done) : MOST_FLOATS;
        code = MPI_Allreduce(MPI_IN_PLACE, values + done, part, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
    return code;
}

static int gather(const void *own, int bytes, void *all) {
    return MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static bool meet(MpiWorld *world, double seconds) {
    MPI_Request request;
    int met = 0;
    MPI_Ibarrier(world->meeting, &request);
    for (double start = MPI_Wtime(); !met && MPI_Wtime() - start < seconds;) {
        MPI_Test(&request, &met, MPI_STATUS_IGNORE);
        if (!met) nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return met;
}

static void close_world(MpiWorld *world, bool met) {
    if (!met) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    MPI_Comm_free(&world->meeting);
    MPI_Finalize();
    free(world);
}

__attribute__((visibility("default")))
const MpiModule nnc_mpi = {NNC_VERSION, open_world, sum, gather, meet, close_world};
