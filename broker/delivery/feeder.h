/* Reads one bus's log for the subscriptions of one loop. Those at the same offset share a feed: one
 * read, one parse and one pass of the combined matcher for each event, however many they are. A
 * subscription leaves its feed when its window is full, and feeds merge when they meet. */
#pragma once

#include "broker/delivery/subscription.h"

struct feeder {
    struct subscription_context context;
    struct bus_log *log;
    GTree *feeds; /* By offset. */
    uint64_t turn_offset;
    struct log_reader spare; /* Of the last feed to end, which often starts again at once. */
    GPtrArray *matches;
    GPtrArray *undecided;
};

/* It makes the context's index and copies. The log must outlive it. */
void feeder_init(struct feeder *f, struct bus_log *log, const struct subscription_context *context);

/* Every subscription must have been freed. */
void feeder_free(struct feeder *f);

void feeder_join(struct feeder *f, struct subscription *s);

/* Does nothing if it is in no feed. */
void feeder_leave(struct feeder *f, struct subscription *s);

/* Does a bounded share of the reading up to `end_offset`. True if there is more to do at once. A
 * feed that has met damage is tried again by the first call after READ_RETRY_MS. */
bool feeder_run(struct feeder *f, uint64_t end_offset, int64_t now_ms);
