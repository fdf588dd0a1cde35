/* Small things that every part of the runtime uses. */
#ifndef NNC_SUPPORT_H
#define NNC_SUPPORT_H

#include "../host.h"

/* Each sets `error`, whose old text may be among the arguments. They return `status`, and false. */
nnc_status nnc_fail(char *error, nnc_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool nnc_refuse(char *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline nnc_status nnc_out_of_memory(char *error) {
    nnc_refuse(error, "out of memory");
    return NNC_MEMORY;
}

/* 64-bit FNV-1a. To hash several pieces, give each call the result of the one before. */
#define NNC_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t nnc_hash(uint64_t hash, const void *data, size_t size);

/* Formats into new memory, or returns NULL. */
char *nnc_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

double nnc_seconds(void);

static inline uint64_t nnc_round_up(uint64_t value, uint64_t step) { return (value + step - 1) / step * step; }
static inline unsigned long long nnc_megabytes(uint64_t bytes) { return bytes / 1000000 + (bytes % 1000000 != 0); }

#endif
