/* What the decoders of AWS's protocols share. Each fails with FAULT_SERIALIZATION, in a
 * message that calls the value `name`. */
#pragma once

#include "protocol/shape.h"

struct decoder {
    struct arena *arena;
    struct error *error;
};

/* Says that `name` must be as `expected`. */
static inline int decoder_refuse(const struct decoder *d, struct slice name, const char *expected) {
    return error_set(d->error, FAULT_SERIALIZATION, "%.*s must be %s", SLICE_ARGS(name), expected);
}

/* Takes the standard alphabet with its padding, and nothing else. */
MUST_USE int decoder_read_base64(const struct decoder *d, struct slice name, struct slice text,
                                 struct slice *ret);

/* Makes an empty list or map with room for `count` items, if that is within COLLECTION_ITEMS_MAX.
 */
MUST_USE int decoder_start_items(const struct decoder *d, struct slice name,
                                 const struct shape *shape, size_t count, struct list *ret);

/* Sorts a map, and refuses a repeated key. A list stays as it is. */
MUST_USE int decoder_end_items(const struct decoder *d, struct slice name,
                               const struct shape *shape, struct list *list);
