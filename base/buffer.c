#include "base/buffer.h"

#include <stdio.h>

void buffer_free(struct buffer *b) {
    g_free(b->data);
    *b = (struct buffer){0};
}

void buffer_grow(struct buffer *b, size_t room) {
    b->capacity = MAX(MAX(b->capacity * 2, b->size + room), 64);
    b->data = g_realloc(b->data, b->capacity);
}

void buffer_printf(struct buffer *b, const char *format, ...) {
    for (size_t room = 64;;) {
        char *end = buffer_reserve(b, room);
        va_list arguments;
        va_start(arguments, format);
        int size = g_vsnprintf(end, room, format, arguments);
        va_end(arguments);
        ASSERT(size >= 0);
        if ((size_t)size < room) {
            b->size += size;
            return;
        }
        room = (size_t)size + 1;
    }
}
