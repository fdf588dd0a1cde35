/* The files that `nnc compile` leaves in its folder. */
#ifndef NNC_FRONTEND_EXPORT_H
#define NNC_FRONTEND_EXPORT_H

#include "codegen/plan/emit/emit.h"

/* NAME.h, NAME.c, NAME_kernels.o and the OpenCL sources. None replaces an older file until all have been written. */
bool export_bundle(Arena *arena, const Bundle *bundle, const char *folder, Error *error);

/* nnc.h and nnc_plan.h. */
bool export_runtime_headers(Arena *arena, const char *folder, Error *error);
/* All of the runtime's sources, and its CMakeLists.txt. */
bool export_runtime(Arena *arena, const char *folder, Error *error);

typedef struct {
    const char *compiler; /* a command for the shell, as $CC is */
    bool with_checkpoints;
} Toolchain;

/* Builds libNAME.so from the files that the calls above left in the folder. */
bool export_library(Arena *arena, const Bundle *bundle, Toolchain toolchain, const char *folder, Error *error);

#endif
