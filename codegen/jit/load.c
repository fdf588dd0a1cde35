/* Maps a build's kernels into this process. */
#include "codegen/jit/compile.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

struct NativeCode {
    Arena arena; /* holds this and the plan's `kernels` */
    char *pages;
    size_t size;
};

static char *map_executable(Bytes image) {
    char *pages = mmap(NULL, image.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    memcpy(pages, image.data, image.size);
    __builtin___clear_cache(pages, pages + image.size);
    if (mprotect(pages, image.size, PROT_READ | PROT_EXEC) == 0) return pages;
    munmap(pages, image.size);
    return NULL;
}

NativeCode *native_map(Build *build, Bytes image, Error *error) {
    if (!target_runs_here(&build->target)) {
        fail(error, "this processor cannot run %s code", build->target.name);
        return NULL;
    }
    char *pages = map_executable(image);
    if (!pages) {
        fail(error, "cannot map the kernels as executable memory: %s", strerror(errno));
        return NULL;
    }
    Arena arena = {0};
    NativeCode *code = NEW(&arena, NativeCode, 1);
    uint32_t count = build->plan.kernel_count;
    nnc_kernel **kernels = NEW(&arena, nnc_kernel *, count);
    for (uint32_t k = 0; k < count; k++) kernels[k] = (nnc_kernel *)(pages + ((uint64_t *)pages)[k]);
    build->plan.kernels = kernels;
    *code = (NativeCode){arena, pages, image.size};
    return code;
}

NativeCode *native_load(Build *build, Error *error) {
    Arena arena = {0};
    Bytes image = {0};
    build->plan.kernel_count = (uint32_t)build->functions.count;
    NativeCode *code = native_image(&arena, build, &image, error) ? native_map(build, image, error) : NULL;
    arena_free(&arena);
    return code;
}

void native_unload(NativeCode *code) {
    if (!code) return;
    NativeCode copy = *code;
    munmap(copy.pages, copy.size);
    arena_free(&copy.arena);
}
