#include "frontend/data/watch.h"

#include "frontend/support/warning.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static _Thread_local sigjmp_buf *volatile escape; /* a handler has no other way to find it */

static void on_bus_error(int number, siginfo_t *info, void *context) {
    static const char MESSAGE[] = "nnc: a file shrank, or its disk failed, while it was being read\n";
    (void)context;
    if (info->si_code != BUS_ADRERR) {
        signal(number, SIG_DFL);
        raise(number);
    }
    if (escape) siglongjmp(*escape, 1);
    ssize_t ignored = write(STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
    (void)ignored;
    _exit(EXIT_FAILURE);
}

/* With SA_NODEFER the jump has no signal mask to restore, which would cost each read a system call. */
void watch_catch_bus_errors(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_NODEFER}, NULL);
}

void watch_add(Arena *arena, Watch *watch, const char *path) {
    WatchedFile file = {.path = path};
    if (stat(path, &file.status) == 0) PUSH(arena, watch->files, file);
}

static bool is_same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* A file that was removed, or replaced by another of its name, lives on in its mapping. */
static bool is_whole(const WatchedFile *file, bool was_cut, Error *error) {
    const struct stat *then = &file->status;
    struct stat now;
    if (stat(file->path, &now) != 0 || now.st_dev != then->st_dev || now.st_ino != then->st_ino) return true;
    bool was_written = !is_same_time(now.st_mtim, then->st_mtim);
    if (now.st_size < then->st_size || (was_written && was_cut))
        return fail(error, "%s shrank while it was being read", file->path);
    if (was_written)
        warn_user("%s was written to while it was being read, so its rows may have changed unchecked", file->path);
    return true;
}

static bool are_whole(const Watch *watch, bool was_cut, Error *error) {
    EACH (file, watch->files)
        if (!is_whole(file, was_cut, error)) return false;
    return !was_cut || fail(error, "a data file shrank, or its disk failed, while it was being read");
}

static bool read_to_the_end(void (*read)(void *context), void *context) {
    sigjmp_buf here;
    if (sigsetjmp(here, false)) {
        escape = NULL;
        return false;
    }
    escape = &here;
    read(context);
    escape = NULL;
    return true;
}

bool watch_read(Watch *watch, void (*read)(void *context), void *context, Error *error) {
    bool was_cut = !read_to_the_end(read, context);
    if (!watch->files.count) return true;
    /* The last page of a shortened file reads as zeros, with no signal. So the files are looked at once in each tick of
       the coarse clock, which lasts a few milliseconds and takes nanoseconds to read. */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (!was_cut && is_same_time(now, watch->last_look)) return true;
    watch->last_look = now;
    if (are_whole(watch, was_cut, error)) return true;
    watch->is_lost = true;
    return false;
}
