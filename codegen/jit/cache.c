/* An entry is a file named for its key and the compiler: the content, then a checksum of all three. */
#include "codegen/jit/cache.h"

#include "codegen/jit/identity.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Eviction goes by this, since the folder may be one that holds other files too. */
#define PREFIX "nnc-code-"

typedef struct {
    const char *path;
    struct timespec used;
    int64_t bytes;
} Entry;

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *cache_folder(Arena *arena) {
    const char *own = variable("NNC_CACHE_DIR"), *shared = variable("XDG_CACHE_HOME"), *home = variable("HOME");
    if (own) return arena_format(arena, "%s/", own);
    if (shared) return arena_format(arena, "%s/nnc/", shared);
    return home ? arena_format(arena, "%s/.cache/nnc/", home) : NULL;
}

static char *entry_path(Arena *arena, const char *folder, Digest key) {
    return arena_format(arena, "%s" PREFIX "%016" PRIx64, folder, key);
}

static Digest checksum_of(Digest key, Bytes content) {
    digest_bytes(&key, content.data, content.size);
    return key;
}

static bool read_from(Arena *arena, int file, Bytes *content) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > CACHE_LIMIT_BYTES) return false;
    *content = (Bytes){arena_alloc(arena, status.st_size), status.st_size};
    return read(file, content->data, content->size) == status.st_size;
}

bool read_whole_file(Arena *arena, const char *path, Bytes *content) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return false;
    bool done = read_from(arena, file, content);
    close(file);
    return done;
}

/* The entries are code that this process will run, so another user's are not taken. */
static bool is_trusted(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

bool cache_read(Arena *arena, Digest key, Bytes *content) {
    const char *folder = cache_folder(arena);
    if (!folder || !digest_compiler(&key)) return false;
    const char *path = entry_path(arena, folder, key);
    Digest checksum = 0;
    if (!is_trusted(path) || !read_whole_file(arena, path, content) || content->size < sizeof checksum) return false;
    content->size -= sizeof checksum;
    memcpy(&checksum, content->data + content->size, sizeof checksum);
    utimensat(AT_FDCWD, path, NULL, 0);
    return checksum == checksum_of(key, *content);
}

static int newest_first(const void *a, const void *b) {
    struct timespec x = ((const Entry *)a)->used, y = ((const Entry *)b)->used;
    if (x.tv_sec != y.tv_sec) return x.tv_sec > y.tv_sec ? -1 : 1;
    return (x.tv_nsec < y.tv_nsec) - (x.tv_nsec > y.tv_nsec);
}

static void make_room(Arena *arena, const char *folder, int64_t needed) {
    LIST(Entry) entries = {0};
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (const struct dirent *file = readdir(listing); file; file = readdir(listing)) {
        const char *path = arena_format(arena, "%s%s", folder, file->d_name);
        struct stat status;
        if (strncmp(file->d_name, PREFIX, strlen(PREFIX)) == 0 && lstat(path, &status) == 0)
            PUSH(arena, entries, (Entry){path, status.st_mtim, status.st_size});
    }
    closedir(listing);
    if (entries.count) qsort(entries.items, entries.count, sizeof(Entry), newest_first);
    int count = needed > 0;
    EACH (entry, entries) {
        needed += entry->bytes;
        if (++count > CACHE_LIMIT_ENTRIES || needed > CACHE_LIMIT_BYTES) unlink(entry->path);
    }
}

/* `folder` ends in a slash. */
static void make_folders(char *folder) {
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(folder, 0700);
        *slash = '/';
    }
}

static void write_entry(Arena *arena, const char *path, Digest key, Bytes content) {
    char *temporary = arena_format(arena, "%s.XXXXXX", path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0) return;
    Digest checksum = checksum_of(key, content);
    bool written = write(file, content.data, content.size) == (ssize_t)content.size &&
                   write(file, &checksum, sizeof checksum) == sizeof checksum;
    if (close(file) != 0 || !written || rename(temporary, path) != 0) unlink(temporary);
}

void cache_write(Digest key, Bytes content) {
    Arena arena = {0};
    char *folder = cache_folder(&arena);
    int64_t bytes = (int64_t)(content.size + sizeof(Digest));
    if (folder && bytes <= CACHE_LIMIT_BYTES && digest_compiler(&key)) {
        make_folders(folder);
        make_room(&arena, folder, bytes);
        write_entry(&arena, entry_path(&arena, folder, key), key, content);
    }
    arena_free(&arena);
}

void cache_trim(void) {
    Arena arena = {0};
    const char *folder = cache_folder(&arena);
    if (folder) make_room(&arena, folder, 0);
    arena_free(&arena);
}
