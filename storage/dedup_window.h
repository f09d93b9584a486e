/* The deduplication keys of one bus, each with the offset and time of its first event.
 *
 * The store holds them in order of arrival, in chunks that fill one LMDB page. Memory holds the
 * newest chunk and an index. For the commit thread only. */
#pragma once

#include "storage/dedup_index.h"
#include "storage/store_overlay.h"

struct dedup_window {
    struct overlay *overlay;
    uint64_t bus;
    struct dedup_span span;
    int64_t oldest_ms;        /* Of the first key, if there is one. */
    struct dedup_entry *tail; /* The chunk that `span.end` falls in. */
    struct dedup_index *index;
};

/* Loads the keys that the last checkpoint had in `span`. A new window's span is all zeros. */
void dedup_window_open(struct dedup_window *w, struct overlay *overlay, uint64_t bus,
                       struct dedup_span span);
void dedup_window_close(struct dedup_window *w);

/* Worth calling for a whole batch before looking any of it up. */
void dedup_window_prefetch(const struct dedup_window *w, struct dedup_key key);

/* If the key arrived after `cutoff_ms`, returns the offset that it came with. Otherwise remembers
 * it with `offset` and `now_ms`, and returns `offset`. Neither time may ever go back. */
uint64_t dedup_window_admit(struct dedup_window *w, struct dedup_key key, uint64_t offset,
                            int64_t now_ms, int64_t cutoff_ms);

/* Frees the keys that arrived at or before `cutoff_ms`. */
void dedup_window_expire(struct dedup_window *w, int64_t cutoff_ms);

/* Puts the newest chunk in the overlay, ahead of a checkpoint that will record `span`. */
void dedup_window_save(struct dedup_window *w);

/* About the most that its keys can take in the store. */
uint64_t dedup_window_bytes(const struct dedup_window *w);
