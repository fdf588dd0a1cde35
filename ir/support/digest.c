#include "ir/support/digest.h"

#include <string.h>

/* One step of SplitMix64, in which each bit of the input flips each bit of the output half of the time. */
static Digest mix(Digest digest, uint64_t word) {
    uint64_t mixed = (digest ^ word) + 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return mixed ^ mixed >> 31;
}

void digest_number(Digest *digest, int64_t number) { *digest = mix(*digest, (uint64_t)number); }

void digest_bytes(Digest *digest, const void *data, size_t bytes) {
    const char *next = data;
    uint64_t mixed = mix(*digest, bytes), word = 0, tail = 0;
    for (; bytes >= sizeof word; bytes -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        mixed = mix(mixed, word);
    }
    if (bytes) memcpy(&tail, next, bytes);
    *digest = mix(mixed, tail);
}

void digest_text(Digest *digest, const char *text) { digest_bytes(digest, text, text ? strlen(text) + 1 : 0); }
