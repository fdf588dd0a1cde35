#include "codegen/plan/emit/emit.h"

static bool forms_pair(char before, char c) {
    return (before == '?' && c == '?') || (before == '*' && c == '/') || (before == '/' && c == '*');
}

/* An octal escape ends after three digits, whatever follows. It also breaks trigraphs and the marks of comments. */
void emit_escaped(const char *text, size_t size, FILE *out) {
    for (size_t i = 0; i < size; i++) {
        unsigned char c = (unsigned char)text[i];
        bool plain = c >= ' ' && c <= '~' && !(i > 0 && forms_pair(text[i - 1], text[i]));
        if (c == '"' || c == '\\' || !plain) putc_unlocked('\\', out);
        if (plain) putc_unlocked(c, out);
        else if (c == '\n') putc_unlocked('n', out);
        else
            for (int shift = 6; shift >= 0; shift -= 3) putc_unlocked('0' + (c >> shift & 7), out);
    }
}
