#include "storage/dedup_window.h"

#include "base/budget.h"
#include "storage/dedup_chunk.h"

#define FIXED_BYTES (DEDUP_CHUNK_ENTRIES * sizeof(struct dedup_entry) + sizeof(struct dedup_index))

static struct store_key chunk_key(const struct dedup_window *w, uint64_t position) {
    return store_key(TABLE_DEDUP, w->bus, position / DEDUP_CHUNK_ENTRIES);
}

static struct slice stored_chunk(const struct dedup_window *w, uint64_t position) {
    struct slice chunk = overlay_get(w->overlay, chunk_key(w, position));
    if (dedup_chunk_count(chunk) <= position % DEDUP_CHUNK_ENTRIES)
        store_damaged(overlay_store(w->overlay), chunk_key(w, position), "is missing or short");
    return chunk;
}

static struct dedup_entry entry_at(const struct dedup_window *w, uint64_t position) {
    if (position / DEDUP_CHUNK_ENTRIES == w->span.end / DEDUP_CHUNK_ENTRIES)
        return w->tail[position % DEDUP_CHUNK_ENTRIES];
    return dedup_chunk_entry(stored_chunk(w, position), position % DEDUP_CHUNK_ENTRIES);
}

static void put_tail(struct dedup_window *w) {
    uint64_t last = w->span.end - 1;
    AUTO_BUFFER chunk = {0};
    dedup_chunk_write(&chunk, w->tail, last % DEDUP_CHUNK_ENTRIES + 1);
    overlay_put(w->overlay, chunk_key(w, last), buffer_slice(&chunk));
}

/* A bus that never deduplicates pays for neither. */
static void allocate(struct dedup_window *w) {
    w->tail = g_new0(struct dedup_entry, DEDUP_CHUNK_ENTRIES);
    w->index = g_new0(struct dedup_index, 1);
    budget_take(BUDGET_DEDUPLICATION, FIXED_BYTES);
}

static void load(struct dedup_window *w) {
    struct dedup_span span = w->span;
    allocate(w);
    dedup_index_reserve(w->index, span.end - span.first);
    struct slice chunk = {0};
    for (uint64_t first = span.first, end; first < span.end; first = end) {
        end = MIN(span.end, (first / DEDUP_CHUNK_ENTRIES + 1) * DEDUP_CHUNK_ENTRIES);
        chunk = stored_chunk(w, end - 1);
        for (uint64_t p = first; p < end; p++)
            dedup_index_prefetch(w->index, dedup_chunk_key(chunk, p % DEDUP_CHUNK_ENTRIES));
        for (uint64_t p = first; p < end; p++)
            dedup_index_find_or_add(w->index, dedup_chunk_key(chunk, p % DEDUP_CHUNK_ENTRIES),
                                    (struct dedup_span){span.first, p}, NULL, NULL);
    }
    for (size_t i = 0; i < span.end % DEDUP_CHUNK_ENTRIES; i++)
        w->tail[i] = dedup_chunk_entry(chunk, i);
    w->oldest_ms = entry_at(w, span.first).time_ms;
}

void dedup_window_open(struct dedup_window *w, struct overlay *overlay, uint64_t bus,
                       struct dedup_span span) {
    *w = (struct dedup_window){.overlay = overlay, .bus = bus, .span = span};
    if (span.first < span.end)
        load(w);
}

void dedup_window_close(struct dedup_window *w) {
    if (!w->index)
        return;
    dedup_index_clear(w->index);
    budget_give_back(BUDGET_DEDUPLICATION, FIXED_BYTES);
    g_clear_pointer(&w->index, g_free);
    g_clear_pointer(&w->tail, g_free);
}

void dedup_window_prefetch(const struct dedup_window *w, struct dedup_key key) {
    if (w->index)
        dedup_index_prefetch(w->index, key);
}

struct search {
    const struct dedup_window *window;
    struct dedup_key key;
    int64_t cutoff_ms;
    struct dedup_entry found;
};

static bool confirm(void *argument, uint64_t position) {
    struct search *s = argument;
    s->found = entry_at(s->window, position);
    return s->found.key.low == s->key.low && s->found.key.high == s->key.high &&
           s->found.time_ms > s->cutoff_ms;
}

uint64_t dedup_window_admit(struct dedup_window *w, struct dedup_key key, uint64_t offset,
                            int64_t now_ms, int64_t cutoff_ms) {
    if (!w->index)
        allocate(w);
    struct search search = {.window = w, .key = key, .cutoff_ms = cutoff_ms};
    if (dedup_index_find_or_add(w->index, key, w->span, confirm, &search))
        return search.found.offset;

    if (w->span.first == w->span.end)
        w->oldest_ms = now_ms;
    w->tail[w->span.end++ % DEDUP_CHUNK_ENTRIES] = (struct dedup_entry){key, offset, now_ms};
    if (w->span.end % DEDUP_CHUNK_ENTRIES == 0)
        put_tail(w);
    return offset;
}

void dedup_window_expire(struct dedup_window *w, int64_t cutoff_ms) {
    uint64_t low = w->span.first;
    for (uint64_t high = w->span.end; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (entry_at(w, middle).time_ms > cutoff_ms)
            high = middle;
        else
            low = middle + 1;
    }
    if (low == w->span.first)
        return;
    overlay_delete_range(w->overlay,
                         (struct store_range){chunk_key(w, w->span.first), chunk_key(w, low)});
    w->span.first = low;
    dedup_index_shrink(w->index, w->span);
    if (low < w->span.end)
        w->oldest_ms = entry_at(w, low).time_ms;
    else
        dedup_window_close(w);
}

void dedup_window_save(struct dedup_window *w) {
    if (w->tail && w->span.end % DEDUP_CHUNK_ENTRIES != 0)
        put_tail(w);
}

uint64_t dedup_window_bytes(const struct dedup_window *w) {
    return (w->span.end - w->span.first) * sizeof(struct dedup_entry);
}
