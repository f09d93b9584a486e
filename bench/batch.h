/* The events of one request. */
#pragma once

#include "base/limits.h"
#include "bench/stencil.h"

/* A duplicate is of one of this many events that its lane sent last. */
#define RECENT_EVENTS 1000
/* What PutEvents counts for an entry besides the event. */
#define ENVELOPE_BYTES (sizeof(EVENT_SOURCE EVENT_TYPE) - 1)

/* Consecutive events of one lane, with duplicates of earlier batches' events spread among them. */
struct batch {
    uint32_t lane;
    uint64_t first_index;
    uint32_t count; /* Without the duplicates. */
    bool repeated;  /* They have been published before. */
    uint32_t duplicates;
    uint64_t duplicate_seed;
};

static inline uint32_t batch_entries(const struct batch *batch) {
    return batch->count + batch->duplicates;
}

static inline bool batch_is_duplicate(const struct batch *batch, uint32_t entry) {
    return batch->duplicates &&
           (entry + 1) * batch->duplicates % batch_entries(batch) < batch->duplicates;
}

/* Makes an event for each entry. */
void batch_make(const struct events *events, const struct batch *batch,
                struct event ret[PUBLISH_ENTRIES_MAX]);

/* Appends each entry through `stencil`. */
void batch_add(const struct events *events, const struct batch *batch,
               const struct stencil *stencil, struct buffer *out);

/* Drops entries from the end until the rest, with `extra_bytes` for each, fit in one publish. */
void batch_fit(const struct events *events, struct batch *batch, size_t extra_bytes);
