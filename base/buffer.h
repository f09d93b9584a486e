/* Owned bytes that grow. Appends are inline, since the publish path makes several per event. */
#pragma once

#include "base/slice.h"

/* All zeros is an empty buffer. */
struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

/* Frees the bytes and leaves the buffer empty. */
void buffer_free(struct buffer *b);
#define AUTO_BUFFER __attribute__((cleanup(buffer_free))) struct buffer

void buffer_grow(struct buffer *b, size_t room);

/* Returns the end of the buffer, with `room` bytes to write to. The size does not change. */
static inline char *buffer_reserve(struct buffer *b, size_t room) {
    if (G_UNLIKELY(b->capacity - b->size < room || !b->data))
        buffer_grow(b, room);
    return b->data + b->size;
}

/* Adds `size` uninitialised bytes and returns them. */
static inline char *buffer_extend(struct buffer *b, size_t size) {
    char *start = buffer_reserve(b, size);
    b->size += size;
    return start;
}

static inline void buffer_add(struct buffer *b, struct slice s) {
    if (s.size)
        memcpy(buffer_extend(b, s.size), s.data, s.size);
}

static inline void buffer_add_byte(struct buffer *b, char byte) {
    *buffer_extend(b, 1) = byte;
}

PRINTF(2) void buffer_printf(struct buffer *b, const char *format, ...);

/* The contents, never absent. Valid until the buffer next grows. */
static inline struct slice buffer_slice(const struct buffer *b) {
    return slice_make(b->data ? b->data : "", b->size);
}

/* The contents as a C string. The terminator does not count in the size. */
static inline const char *buffer_string(struct buffer *b) {
    *buffer_reserve(b, 1) = '\0';
    return b->data;
}
