#include "bench/drivers/content_key.h"

#include <xxhash.h>

#include "base/text.h"

/* A hash that costs next to nothing, so the peer loses no time to the client. */
void content_key_write(struct slice text, char out[EVENT_ID_CHARS]) {
    XXH128_hash_t hash = XXH3_128bits(text.data, text.size);
    G_STATIC_ASSERT(2 * sizeof hash == EVENT_ID_CHARS);
    text_write_hex(out, slice_make(&hash, sizeof hash));
}
