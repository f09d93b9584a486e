#include "bench/batch.h"

#include "bench/scramble.h"

void batch_make(const struct events *events, const struct batch *batch,
                struct event ret[PUBLISH_ENTRIES_MAX]) {
    ASSERT(batch_entries(batch) <= PUBLISH_ENTRIES_MAX);
    ASSERT(batch->first_index || !batch->duplicates);
    uint64_t next_index = batch->first_index;
    uint64_t seed = batch->duplicate_seed;
    for (uint32_t i = 0; i < batch_entries(batch); i++) {
        uint64_t index =
            batch_is_duplicate(batch, i)
                ? batch->first_index - 1 - scramble(seed++) % MIN(batch->first_index, RECENT_EVENTS)
                : next_index++;
        events_make(events, events_number(events, batch->lane, index), &ret[i]);
    }
}

void batch_add(const struct events *events, const struct batch *batch,
               const struct stencil *stencil, struct buffer *out) {
    /* Two passes, so that the padding is in the cache by the time it is copied. */
    struct event made[PUBLISH_ENTRIES_MAX];
    batch_make(events, batch, made);
    for (uint32_t i = 0, entries = batch_entries(batch); i < entries; i++)
        stencil_add(stencil, &made[i], out);
}

void batch_fit(const struct events *events, struct batch *batch, size_t extra_bytes) {
    uint32_t entries = batch_entries(batch);
    if (entries * (events->largest_bytes + extra_bytes) <= PUBLISH_BYTES_MAX)
        return;
    struct event made[PUBLISH_ENTRIES_MAX];
    batch_make(events, batch, made);
    uint32_t kept = 0;
    uint32_t duplicates = 0;
    for (size_t bytes = 0; kept < entries; kept++) {
        bytes += events_size(events, &made[kept]) + extra_bytes;
        if (bytes > PUBLISH_BYTES_MAX)
            break;
        duplicates += batch_is_duplicate(batch, kept);
    }
    ASSERT(kept > 0);
    batch->count = kept - duplicates;
    batch->duplicates = duplicates;
}
