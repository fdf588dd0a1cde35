/* Where a program runs, and the target that it is compiled for there. */
#ifndef NNC_FRONTEND_DEVICE_H
#define NNC_FRONTEND_DEVICE_H

#include "codegen/machine/target.h"

typedef enum { BACKEND_CPU, BACKEND_OPENCL, BACKEND_REFERENCE, BACKEND_COUNT } Backend;

enum { MOST_UNITS = 1 << 16 }; /* of an OpenCL device */

/* By Backend, followed by NULL. */
extern const char *const backend_names[BACKEND_COUNT + 1];

typedef struct {
    Backend backend;
    int number;           /* among the OpenCL devices */
    int group_limit;      /* 0, or fewer items than the device reports for a work-group */
    const Tuning *tuning; /* or NULL */
} Device;

/* $NNC_CPU picks the instruction set. $NNC_OPENCL_SCHEDULE picks the schedule for a "gpu" or a "cpu" on any OpenCL
   device, and $NNC_OPENCL_GROUP_SIZE and $NNC_OPENCL_LOCAL_BYTES lower its limits. $NNC_OPENCL_UNITS replaces its count
   of compute units. */
bool device_target(Device device, Target *target, Error *error);
/* For when there is no device to ask. It too follows $NNC_OPENCL_UNITS. */
bool ordinary_gpu_target(Target *target, Error *error);

/* The OpenCL device for a host's process number `turn`. They go round those that are the same model as device 0. */
int device_in_turn(int turn);

#endif
