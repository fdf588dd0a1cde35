/* The file that `nnc tune` writes and --tuning reads. */
#ifndef NNC_CLI_TUNING_FILE_H
#define NNC_CLI_TUNING_FILE_H

#include "frontend/cli/options.h"
#include "frontend/instance/device.h"

typedef struct TuningFile {
    const char *device;
    int group_size, local_bytes, compute_units; /* that it was planned for */
    Tuning tuning;
} TuningFile;

/* One with no choices yet, for an OpenCL device. */
bool tuning_file_new(Arena *arena, Device device, TuningFile *file, Error *error);
bool tuning_file_write(const TuningFile *file, const char *path, Error *error);
/* The target of the device that it was made on. */
Target tuning_file_target(const TuningFile *file);

/* Sets `options->tuned` from --tuning. A file from another device than the one that will run is passed over. */
bool load_tuning(Arena *arena, Options *options, Error *error);

#endif
