#define ZLIB_CONST
#include "frontend/data/bytes.h"

#include "ir/support/integers.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { INFLATE_BYTES = 1 << 20, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

static const char GZIP_MAGIC[] = "\x1f\x8b";

bool buffer_reserve(Buffer *buffer, size_t more, Error *error) {
    const int64_t limit = (int64_t)MAX_LOADED_GIB << 30;
    if (more <= buffer->capacity - buffer->size) return true;
    if (more > (size_t)limit - buffer->size)
        return fail(error,
                    "the data needs more than the limit of %d GiB in memory; save it as uncompressed npy or "
                    "safetensors, which nnc maps",
                    MAX_LOADED_GIB);
    size_t capacity = min_of(limit, max_of(2 * buffer->capacity, buffer->size + more));
    char *data = realloc(buffer->data, capacity);
    if (!data) return fail(error, "out of memory while asking for %zu bytes", capacity);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

bool span_starts_with(Span span, const char *prefix) {
    size_t size = strlen(prefix);
    return span.size >= size && memcmp(span.data, prefix, size) == 0;
}

/* Concatenated members are one file, as they are to gunzip. */
static bool inflate_members(z_stream *stream, Span packed, Buffer *out, Error *error) {
    for (size_t used = 0;;) {
        if (!buffer_reserve(out, INFLATE_BYTES, error)) return false;
        stream->next_in = (const Bytef *)packed.data + used;
        stream->avail_in = min_of(packed.size - used, INFLATE_BYTES);
        stream->next_out = (Bytef *)out->data + out->size;
        stream->avail_out = INFLATE_BYTES;
        int status = inflate(stream, Z_NO_FLUSH);
        used = (const char *)stream->next_in - packed.data;
        out->size += INFLATE_BYTES - stream->avail_out;

        if (status == Z_BUF_ERROR) return fail(error, "the gzip data is truncated");
        if (status != Z_OK && status != Z_STREAM_END)
            return fail(error, "the gzip data is damaged: %s", stream->msg ? stream->msg : zError(status));
        if (grows_too_much(used, out->size))
            return fail(error,
                        "the gzip data grows past the limit of %d times its size; if you trust the file, "
                        "unpack it with gunzip",
                        MAX_GZIP_RATIO);
        if (status == Z_STREAM_END) {
            while (used < packed.size && packed.data[used] == 0) used++;
            if (used == packed.size) return true;
            inflateReset(stream);
        }
    }
}

static bool gunzip(Span packed, Buffer *out, Error *error) {
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK) return fail(error, "out of memory");
    bool ok = inflate_members(&stream, packed, out, error);
    inflateEnd(&stream);
    return ok;
}

bool contents_open(Contents *contents, const char *path, Error *error) {
    *contents = (Contents){0};
    if (!nnc_file_open(&contents->view, path, error->message)) return false;
    contents->bytes = (Span){contents->view.data, contents->view.size};
    if (!span_starts_with(contents->bytes, GZIP_MAGIC)) return true;

    if (!gunzip(contents->bytes, &contents->unpacked, error)) return fail(error, "%s: %s", path, error->message);
    nnc_file_close(&contents->view);
    contents->view = (nnc_file_view){0};
    contents->bytes = (Span){contents->unpacked.data, contents->unpacked.size};
    return true;
}

bool contents_decode(Contents *contents, Error *error) {
    Span bytes = contents->bytes;
    if (!span_starts_with(bytes, "\xff\xfe") && !span_starts_with(bytes, "\xfe\xff")) return true;
    Buffer text = {0};
    size_t room = bytes.size / 2 * 3; /* a unit of UTF-16 takes up to three bytes */
    if (!buffer_reserve(&text, room, error)) return false;
    char *from = (char *)bytes.data, *to = text.data;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool is_open = (intptr_t)converter != -1,
         converted = is_open && iconv(converter, &from, &bytes.size, &to, &room) == 0;
    if (is_open) iconv_close(converter);
    contents_close(contents);
    text.size = to - text.data;
    *contents = (Contents){.bytes = {text.data, text.size}, .unpacked = text};
    return converted || fail(error, "the file is marked as UTF-16, but is damaged; save it as UTF-8");
}

void contents_close(Contents *contents) {
    if (contents->view.data) nnc_file_close(&contents->view);
    buffer_free(&contents->unpacked);
    *contents = (Contents){0};
}
