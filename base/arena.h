/* Memory that is freed all at once, such as a request's. */
#pragma once

#include "base/slice.h"

/* All zeros is an empty arena. */
struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t room;
    size_t chunk_bytes; /* All that it has allocated. */
};

/* An empty arena that uses up the caller's aligned `bytes` before it allocates. */
struct arena arena_starting_in(void *bytes, size_t size);

void arena_free(struct arena *a);
#define AUTO_ARENA __attribute__((cleanup(arena_free))) struct arena

/* Zeroed and aligned for any of our types; never NULL. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *a, size_t size);
#define ARENA_NEW(a, type, count) ((type *)arena_alloc(a, sizeof(type) * (count)))

/* These results are also NUL-terminated. An absent slice is copied as absent. */
struct slice arena_copy(struct arena *a, struct slice s);
PRINTF(2) struct slice arena_printf(struct arena *a, const char *format, ...);
