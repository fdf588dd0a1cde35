#include "codegen/jit/module.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *module_find(Arena *arena, const char *file, Error *error) {
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        fail(error, "cannot find this program's folder through /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    const char *folder = dirname(program);
    const char *beside = arena_format(arena, "%s/%s", folder, file);
    const char *installed = arena_format(arena, "%s/" NNC_MODULE_FOLDER "/%s", folder, file);
    if (access(beside, F_OK) == 0) return beside;
    if (access(installed, F_OK) == 0) return installed;
    fail(error, "expected %s or %s", beside, installed);
    return NULL;
}
