/* A borrowed run of bytes. It is not NUL-terminated, and may hold NULs. */
#pragma once

#include <string.h>

#include "base/macros.h"

/* A NULL `data` means absent, which differs from empty. */
struct slice {
    const char *data;
    size_t size;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})
/* The arguments for a "%.*s". */
#define SLICE_ARGS(s) (int)(s).size, (s).data ? (s).data : ""

static inline struct slice slice_make(const void *data, size_t size) {
    return (struct slice){(const char *)data, size};
}

/* NULL gives the absent slice. */
static inline struct slice slice_from_string(const char *string) {
    return (struct slice){string, string ? strlen(string) : 0};
}

/* Never absent. */
static inline struct slice slice_from_bytes(GBytes *bytes) {
    size_t size;
    const char *data = (const char *)g_bytes_get_data(bytes, &size);
    return (struct slice){data ? data : "", size};
}

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_is(struct slice s, const char *string) {
    return slice_equal(s, slice_from_string(string));
}

/* These two ignore ASCII case. Most text that matches does so exactly, which is quicker to see. */
static inline bool slice_equal_folded(struct slice a, struct slice b) {
    return slice_equal(a, b) ||
           (a.size == b.size && g_ascii_strncasecmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_is_folded(struct slice s, const char *string) {
    return slice_equal_folded(s, slice_from_string(string));
}

static inline bool slice_starts_with(struct slice s, struct slice prefix) {
    return s.size >= prefix.size && slice_equal(slice_make(s.data, prefix.size), prefix);
}

static inline int slice_compare(struct slice a, struct slice b) {
    size_t shared = MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : COMPARE(a.size, b.size);
}

/* The same for sorting, of slices or of items that start with one. */
static inline int compare_slices(const void *a, const void *b) {
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

/* `s` if it is present, else `fallback`. */
static inline struct slice slice_or(struct slice s, struct slice fallback) {
    return s.data ? s : fallback;
}

/* For a filter that may be absent, and then lets everything through. */
static inline bool slice_admits(struct slice wanted, struct slice value) {
    return !wanted.data || slice_equal(wanted, value);
}

static inline struct slice slice_unless_empty(struct slice s) {
    return s.size > 0 ? s : (struct slice){0};
}

/* Removes the first `size` bytes from `s`, which must have them, and returns them. */
static inline struct slice slice_take(struct slice *s, size_t size) {
    struct slice head = {s->data, size};
    s->data += size;
    s->size -= size;
    return head;
}

/* Returns what precedes the first `separator` and leaves what follows it. With no separator it
 * returns everything and leaves `s` absent. */
static inline struct slice slice_split(struct slice *s, char separator) {
    const char *at = s->size ? (const char *)memchr(s->data, separator, s->size) : NULL;
    if (!at) {
        struct slice all = *s;
        *s = (struct slice){0};
        return all;
    }
    struct slice head = slice_take(s, at - s->data);
    slice_take(s, 1);
    return head;
}

/* Without leading and trailing ASCII white space. */
static inline struct slice slice_trim(struct slice s) {
    while (s.size && g_ascii_isspace(s.data[0]))
        slice_take(&s, 1);
    while (s.size && g_ascii_isspace(s.data[s.size - 1]))
        s.size--;
    return s;
}
