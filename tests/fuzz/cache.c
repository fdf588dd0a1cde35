/* The input takes the place of an entry's file: as it is, and as damage to the file that cache_write made. */
#include "codegen/jit/cache.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

#define FOLDER NNC_BINARY_DIR "/fuzz-cache"
#define ENTRY FOLDER "/nnc-code-0000000000000007"

enum { KEY = 7 };

static const char CONTENT[] = "Machine code, longer than a few blocks of the checksum, and of an odd length..";

static void replace_entry(const void *data, size_t size) {
    FILE *file = fopen(ENTRY, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "the entry can be replaced");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    setenv("NNC_CACHE_DIR", FOLDER, true);
    Arena arena = {0};
    Bytes file = {0}, found = {0};
    cache_write(KEY, (Bytes){arena_copy(&arena, CONTENT, sizeof CONTENT), sizeof CONTENT});
    require(read_whole_file(&arena, ENTRY, &file), "the entry is where this target looks for it");

    bool is_damaged = false;
    for (size_t i = 0; i < size && i < file.size; i++) {
        file.data[i] ^= (char)data[i];
        is_damaged |= data[i] != 0;
    }
    replace_entry(file.data, file.size);
    require(cache_read(&arena, KEY, &found) != is_damaged, "an entry is taken just when it is whole");
    require(is_damaged || memcmp(found.data, CONTENT, sizeof CONTENT) == 0, "a whole entry gives its content");

    replace_entry(data, size);
    if (cache_read(&arena, KEY, &found))
        require(found.size < size && memcmp(found.data, data, found.size) == 0, "content comes from the file");
    arena_free(&arena);
    return 0;
}
