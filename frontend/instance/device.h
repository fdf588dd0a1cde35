/* Where a program runs, and the target that it is compiled for there. */
#ifndef NNC_FRONTEND_DEVICE_H
#define NNC_FRONTEND_DEVICE_H

#include "codegen/machine/target.h"

typedef enum { BACKEND_CPU, BACKEND_OPENCL, BACKEND_REFERENCE, BACKEND_COUNT } Backend;

/* By Backend, followed by NULL. */
extern const char *const backend_names[BACKEND_COUNT + 1];

typedef struct {
    Backend backend;
    int number; /* among the OpenCL devices */
} Device;

/* $NNC_CPU picks the instruction set. $NNC_OPENCL_SCHEDULE picks the schedule for a "gpu" or a "cpu" on any OpenCL
   device, and $NNC_OPENCL_GROUP_SIZE and $NNC_OPENCL_LOCAL_BYTES lower its limits. */
bool device_target(Device device, Target *target, Error *error);

/* The OpenCL device for a host's process number `turn`. They go round those that are the same model as device 0. */
int device_in_turn(int turn);

#endif
