/* Large blocks of zeros, which take up memory only where they are touched. */
#ifndef NNC_PAGES_H
#define NNC_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *start;
    void *mapping;
    size_t mapped;
} nnc_pages;

bool nnc_pages_map(nnc_pages *pages, uint64_t bytes);
/* Takes zeroed pages too. */
void nnc_pages_unmap(nnc_pages *pages);

/* The most memory that this process could hold: the machine's, or less in a container. */
uint64_t nnc_memory_limit(void);

#endif
