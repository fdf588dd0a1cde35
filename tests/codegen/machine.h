/* Builds one kernel for a target, and runs it there: in this process, under qemu, or on an OpenCL device. */
#ifndef NNC_TESTS_CODEGEN_MACHINE_H
#define NNC_TESTS_CODEGEN_MACHINE_H

#include "codegen/plan/build.h"

/* Its three arguments all start at the memory that it runs over. */
typedef struct {
    Arena *arena;
    Target target;
    LoopFunction *f;
    Value reals, wholes, bytes;
} Probe;

/* Sets `target` to each one that can run here in turn, from number 0. */
bool runnable_target(int number, Target *target);

Probe probe_new(Arena *arena, const Target *target);
Build *probe_build(const Probe *probe);
void probe_run(const Probe *probe, void *memory, size_t bytes);

/* A vector of neighbouring elements, from `start` + `offset`. `start` may be NO_VALUE. */
LoopAddress run_of(const Probe *probe, Value array, Value start, int64_t offset, int lanes);

/* A new folder, which is removed with its contents by `remove_folder`. */
char *temporary_folder(Arena *arena);
void remove_folder(const char *folder);
void write_file(const char *path, const void *data, size_t bytes);
/* Runs a program from the PATH, and returns its exit status. */
int run_program(const char *const *argv);

#endif
