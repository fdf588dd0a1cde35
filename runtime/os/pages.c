#define _DEFAULT_SOURCE 1
#include "pages.h"

#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

bool nnc_pages_map(nnc_pages *pages, uint64_t bytes) {
    if (bytes > SIZE_MAX / 2) return false;
    /* Huge pages spare the TLB, and spread a tensor evenly over a physically indexed cache. */
    size_t page = bytes >= HUGE_PAGE / 2 ? HUGE_PAGE : (size_t)sysconf(_SC_PAGESIZE);
    size_t size = nnc_round_up(bytes, page);
    /* The extra page leaves room to align the start, and what remains of it stops a write past the end. */
    char *mapping = mmap(NULL, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return false;
    *pages = (nnc_pages){(char *)nnc_round_up((uintptr_t)mapping, page), mapping, size + page};
    if (mprotect(pages->start, size, PROT_READ | PROT_WRITE) != 0) {
        nnc_pages_unmap(pages);
        return false;
    }
    if (page == HUGE_PAGE) madvise(pages->start, size, MADV_HUGEPAGE);
    return true;
}

void nnc_pages_unmap(nnc_pages *pages) {
    if (pages->mapping) munmap(pages->mapping, pages->mapped);
    *pages = (nnc_pages){0};
}

/* The file holds "max" when there is no limit. */
static uint64_t container_limit(void) {
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    if (!file) return UINT64_MAX;
    char text[32];
    uint64_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit ? limit : UINT64_MAX;
}

uint64_t nnc_memory_limit(void) {
    struct sysinfo machine;
    if (sysinfo(&machine) != 0) return UINT64_MAX;
    uint64_t memory = (uint64_t)machine.totalram * machine.mem_unit, container = container_limit();
    return (container < memory ? container : memory) + (uint64_t)machine.totalswap * machine.mem_unit;
}
