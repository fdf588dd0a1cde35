#define _DEFAULT_SOURCE 1
#include "file.h"

#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_WRITERS = 1000 };

static bool cannot(const char *verb, const char *path, char *error) {
    return nnc_refuse(error, "cannot %s %s: %s", verb, path, strerror(errno ? errno : EIO));
}

/* With its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Whether the file is ours alone, and was not renamed by its last owner while we opened it. */
static bool lock_temporary(int descriptor, const char *path) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 && opened.st_ino == named.st_ino &&
           S_ISREG(opened.st_mode) && opened.st_nlink == 1;
}

/* The name depends only on the final one, so that what a killed process left is reused, and does not pile up. */
static int open_temporary(nnc_new_file *file) {
    int folder = folder_length(file->path);
    unsigned long long hash = nnc_hash(NNC_HASH_START, file->path + folder, strlen(file->path + folder));
    for (int writer = 0; writer < MAX_WRITERS; writer++) {
        char *name = nnc_format("%.*s.nnc-%016llx-%d.partial", folder, file->path, hash, writer);
        if (!name) return -1;
        int descriptor = open(name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
        if (descriptor >= 0 && lock_temporary(descriptor, name) && ftruncate(descriptor, 0) == 0) {
            file->temporary = name;
            return descriptor;
        }
        int cause = errno;
        struct stat other;
        bool taken = descriptor >= 0 || lstat(name, &other) == 0;
        if (descriptor >= 0) close(descriptor);
        free(name);
        errno = cause;
        if (!taken) break;
    }
    return -1;
}

/* These name a stream that the shell has opened, even when that is a regular file. */
static bool names_descriptor(const char *path) {
    return strncmp(path, "/dev/std", strlen("/dev/std")) == 0 || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

static bool open_stream(nnc_new_file *file, const char *path) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !path[0])) return false;
    bool direct = exists && (!S_ISREG(old.st_mode) || names_descriptor(path));
    /* A link stays a link: it is its target that is replaced. */
    file->path = exists && !direct ? realpath(path, NULL) : nnc_format("%s", path);
    if (!file->path || (exists && access(path, W_OK) != 0)) return false;
    int descriptor = direct ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : open_temporary(file);
    if (descriptor < 0) return false;
    if (exists && !direct) fchmod(descriptor, old.st_mode & 0777);
    file->stream = fdopen(descriptor, "wb");
    if (!file->stream) close(descriptor);
    return file->stream != NULL;
}

bool nnc_file_create(nnc_new_file *file, const char *path, char *error) {
    *file = (nnc_new_file){0};
    if (open_stream(file, path)) return true;
    cannot("write", path, error);
    nnc_file_discard(file);
    return false;
}

/* Makes a rename survive a power cut. The file is already in place, so a failure here is no error. */
static void sync_folder(const char *path) {
    char *folder = nnc_format("%.*s.", folder_length(path), path);
    int descriptor = folder ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    free(folder);
    if (descriptor < 0) return;
    fsync(descriptor);
    close(descriptor);
}

bool nnc_file_commit(nnc_new_file *file, char *error) {
    bool written = fflush(file->stream) == 0 && !ferror(file->stream);
    /* Closing gives up the lock, so it comes after the rename. */
    if (written && file->temporary)
        written = fsync(fileno(file->stream)) == 0 && rename(file->temporary, file->path) == 0;
    if (!written) cannot("write", file->path, error);
    else if (file->temporary) {
        sync_folder(file->path);
        free(file->temporary);
        file->temporary = NULL;
    }
    nnc_file_discard(file);
    return written;
}

void nnc_file_discard(nnc_new_file *file) {
    if (file->temporary) unlink(file->temporary);
    if (file->stream) fclose(file->stream);
    free(file->temporary);
    free(file->path);
    *file = (nnc_new_file){0};
}

bool nnc_file_write(const char *path, const void *data, size_t size, char *error) {
    nnc_new_file file;
    if (!nnc_file_create(&file, path, error)) return false;
    if (size) fwrite(data, 1, size, file.stream);
    return nnc_file_commit(&file, error);
}

bool nnc_make_folder(const char *path, char *error) {
    char *parent = nnc_format("%s/", path);
    bool made = parent != NULL;
    for (char *slash = made ? strchr(parent + 1, '/') : NULL; made && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        made = mkdir(parent, 0777) == 0 || errno == EEXIST;
        *slash = '/';
    }
    /* With its last slash, the name fails unless it is a folder's. */
    made = made && access(path[0] ? parent : path, F_OK) == 0;
    if (!made) cannot("make the folder", path, error);
    free(parent);
    return made;
}

static bool read_to_end(nnc_file_view *view, int descriptor) {
    for (size_t capacity = 0;;) {
        if (view->size == capacity) {
            capacity = capacity ? 2 * capacity : 1 << 16;
            char *larger = realloc((char *)view->data, capacity);
            if (!larger) return false;
            view->data = larger;
        }
        ssize_t got = read(descriptor, (char *)view->data + view->size, capacity - view->size);
        if (got == 0) return true;
        if (got > 0) view->size += (size_t)got;
        else if (errno != EINTR) return false;
    }
}

static bool view_whole(nnc_file_view *view, int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return false;
    /* /dev/zero and its like have no end. */
    if (S_ISCHR(status.st_mode) && !isatty(descriptor)) return (view->data = calloc(1, 1)) != NULL;
    if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_to_end(view, descriptor);
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data != MAP_FAILED) *view = (nnc_file_view){data, (size_t)status.st_size, true};
    return view->mapped;
}

bool nnc_file_open(nnc_file_view *view, const char *path, char *error) {
    *view = (nnc_file_view){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return cannot("read", path, error);
    bool viewed = view_whole(view, descriptor) || cannot("read", path, error);
    close(descriptor);
    if (!viewed) nnc_file_close(view);
    return viewed;
}

void nnc_file_release(const nnc_file_view *view, const char *part, size_t size) {
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t first = (uintptr_t)part / page * page, end = ((uintptr_t)part + size) / page * page;
    if (view->mapped && first < end) madvise((void *)first, end - first, MADV_DONTNEED);
}

void nnc_file_close(nnc_file_view *view) {
    if (view->mapped) munmap((void *)view->data, view->size);
    else free((void *)view->data);
    *view = (nnc_file_view){0};
}
