#include "codegen/jit/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The shared library that holds this code, or else the program, which has no name among the loaded objects. */
static const char *own_file(void) {
    static const char marker;
    Dl_info info;
    struct link_map *object;
    bool found = dladdr1(&marker, &info, (void **)&object, RTLD_DL_LINKMAP);
    return found && *object->l_name ? object->l_name : "/proc/self/exe";
}

const char *module_find(Arena *arena, const char *file, Error *error) {
    char program[PATH_MAX];
    if (!realpath(own_file(), program)) {
        fail(error, "cannot find this program's folder through %s: %s", own_file(), strerror(errno));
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
