#include "base/arena.h"

#ifdef __SANITIZE_ADDRESS__
#define CHUNK_BYTES 0 /* A chunk for each allocation lets ASan see overruns. */
#else
#define CHUNK_BYTES 1000
#endif

struct arena_chunk {
    struct arena_chunk *next;
    char bytes[];
};

struct arena arena_starting_in(void *bytes, size_t size) {
    return (struct arena){.next = bytes, .room = CHUNK_BYTES ? size : 0};
}

void arena_free(struct arena *a) {
    while (a->chunks) {
        struct arena_chunk *chunk = a->chunks;
        a->chunks = chunk->next;
        g_free(chunk);
    }
    *a = (struct arena){0};
}

void *arena_alloc(struct arena *a, size_t size) {
    size = ROUND_UP(MAX(size, 1), sizeof(uint64_t));
    if (size > a->room) {
        a->room = MAX(size, (size_t)CHUNK_BYTES);
        struct arena_chunk *chunk = g_malloc(sizeof *chunk + a->room);
        chunk->next = a->chunks;
        a->chunks = chunk;
        a->chunk_bytes += a->room;
        a->next = chunk->bytes;
    }
    void *start = a->next;
    a->next += size;
    a->room -= size;
    return memset(start, 0, size);
}

struct slice arena_copy(struct arena *a, struct slice s) {
    if (!s.data)
        return s;
    return slice_make(memcpy(arena_alloc(a, s.size + 1), s.data, s.size), s.size);
}

struct slice arena_printf(struct arena *a, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_copy(a, slice_from_string(text));
}
