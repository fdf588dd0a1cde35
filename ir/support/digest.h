/* A hash that stands for its input, with no comparison afterwards: unlike hash_bytes, it mixes each word in full. */
#ifndef NNC_IR_DIGEST_H
#define NNC_IR_DIGEST_H

#include <stddef.h>
#include <stdint.h>

typedef uint64_t Digest;

/* Each adds its length too, so that where one part ends and the next begins is in the digest. */
void digest_bytes(Digest *digest, const void *data, size_t bytes);
void digest_text(Digest *digest, const char *text); /* accepts NULL */
void digest_number(Digest *digest, int64_t number);

#endif
