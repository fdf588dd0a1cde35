#include "frontend/support/warning.h"

#include "ir/support/error.h"
#include "ir/support/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { REMEMBERED = 256 };

static bool is_new(const char *text) {
    static _Thread_local uint64_t printed[REMEMBERED];
    static _Thread_local unsigned count;
    uint64_t hash = hash_bytes(0, text, strlen(text));
    for (int i = 0; i < REMEMBERED; i++)
        if (printed[i] == hash) return false;
    printed[count++ % REMEMBERED] = hash;
    return true;
}

void warn_user(const char *format, ...) {
    Error text;
    va_list args;
    va_start(args, format);
    vsnprintf(text.message, sizeof text.message, format, args);
    va_end(args);
    if (is_new(text.message)) fprintf(stderr, "nnc: warning: %s\n", text.message);
}
