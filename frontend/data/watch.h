/* Mapped data files, which another program may shorten or rewrite while nnc reads them. */
#ifndef NNC_FRONTEND_DATA_WATCH_H
#define NNC_FRONTEND_DATA_WATCH_H

#include "ir/support/arena.h"
#include "ir/support/error.h"

#include <sys/stat.h>

typedef struct {
    const char *path;
    struct stat status; /* when it was mapped */
} WatchedFile;

/* A zeroed Watch has no files. */
typedef struct {
    LIST(WatchedFile) files;
    struct timespec last_look;
    bool is_lost;
} Watch;

void watch_add(Arena *arena, Watch *watch, const char *path);

/* Calls `read`, which may be abandoned at any point. It fails if one of the files has shrunk, and warns of one that
   has changed in another way. */
bool watch_read(Watch *watch, void (*read)(void *context), void *context, Error *error);

/* Reading past the end of a mapped file raises SIGBUS. After this, that fails `watch_read`, and anywhere else ends the
   process with a message. Call it again after loading a library that may install a handler of its own. */
void watch_catch_bus_errors(void);

#endif
