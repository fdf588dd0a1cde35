#define _DEFAULT_SOURCE 1
#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void set_error(char *error, const char *format, va_list args) {
    char text[NNC_ERROR_BYTES];
    vsnprintf(text, sizeof text, format, args);
    memcpy(error, text, strlen(text) + 1);
}

nnc_status nnc_fail(char *error, nnc_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    set_error(error, format, args);
    va_end(args);
    return status;
}

bool nnc_refuse(char *error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    set_error(error, format, args);
    va_end(args);
    return false;
}

uint64_t nnc_hash(uint64_t hash, const void *data, size_t size) {
    const unsigned char *bytes = data;
    for (size_t i = 0; i < size; i++) hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

char *nnc_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : malloc((size_t)length + 1);
    if (!text) return NULL;
    va_start(args, format);
    vsnprintf(text, (size_t)length + 1, format, args);
    va_end(args);
    return text;
}

double nnc_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
