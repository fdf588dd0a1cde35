/* Maps a build's kernels into this process. With a warm cache, LLVM is never loaded. */
#include "codegen/jit/compile.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

struct NativeCode {
    Arena arena; /* holds this and the plan's `kernels` */
    char *pages;
    size_t size;
};

static bool find_image(Arena *arena, const Build *build, bool use_cache, Bytes *image, Error *error) {
    uint64_t key = 0;
    if (!use_cache) return native_image(arena, build, image, error);
    if (!native_key(arena, build, &key, error)) return false;
    if (cache_read(arena, key, image)) return true;
    if (!native_image(arena, build, image, error)) return false;
    cache_write(key, *image);
    return true;
}

static char *map_executable(Bytes image) {
    char *pages = mmap(NULL, image.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    memcpy(pages, image.data, image.size);
    __builtin___clear_cache(pages, pages + image.size);
    if (mprotect(pages, image.size, PROT_READ | PROT_EXEC) == 0) return pages;
    munmap(pages, image.size);
    return NULL;
}

static NativeCode *map_image(Build *build, Bytes image, Error *error) {
    char *pages = map_executable(image);
    if (!pages) {
        fail(error, "cannot map the kernels as executable memory: %s", strerror(errno));
        return NULL;
    }
    Arena arena = {0};
    NativeCode *code = NEW(&arena, NativeCode, 1);
    nnc_kernel **kernels = NEW(&arena, nnc_kernel *, build->functions.count);
    for (int k = 0; k < build->functions.count; k++) kernels[k] = (nnc_kernel *)(pages + ((uint64_t *)pages)[k]);
    build->plan.kernels = kernels;
    *code = (NativeCode){arena, pages, image.size};
    return code;
}

NativeCode *native_load(Build *build, bool use_cache, Error *error) {
    if (!target_runs_here(&build->target)) {
        fail(error, "this processor cannot run %s code", build->target.name);
        return NULL;
    }
    Arena arena = {0};
    Bytes image = {0};
    NativeCode *code = find_image(&arena, build, use_cache, &image, error) ? map_image(build, image, error) : NULL;
    arena_free(&arena);
    return code;
}

void native_unload(NativeCode *code) {
    if (!code) return;
    NativeCode copy = *code;
    munmap(copy.pages, copy.size);
    arena_free(&copy.arena);
}
