/* A buffer used as a growing array of one type, which keeps its memory from event to event. */
#pragma once

#include "base/buffer.h"

#define VECTOR_ITEMS(b, type) ((type *)(void *)(b)->data)
#define VECTOR_COUNT(b, type) ((b)->size / sizeof(type))
/* Adds an uninitialised item and returns it. Pointers to earlier items become invalid. */
#define VECTOR_PUSH(b, type) ((type *)(void *)buffer_extend(b, sizeof(type)))

/* There may be thousands of matchers, so none holds on to what one huge event needed. */
#define VECTOR_KEPT_BYTES_MAX (64 * KiB)

static inline void vector_clear(struct buffer *b) {
    if (G_UNLIKELY(b->capacity > VECTOR_KEPT_BYTES_MAX))
        buffer_free(b);
    b->size = 0;
}

static inline void vector_sort(struct buffer *b, size_t item_bytes, GCompareFunc compare) {
    if (b->size > item_bytes)
        qsort(b->data, b->size / item_bytes, item_bytes, compare);
}
