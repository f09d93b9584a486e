/* What a subscriber's cursors say of one event: the present one, and those that its jumps ended.
 * They do not say whether it matched, nor whether a settled event was delivered or given up. */
#pragma once

#include "broker/state/resource.h"

struct passage {
    bool is_offered; /* It lay ahead of some cursor. */
    bool is_owed;
    uint32_t attempts; /* While it is owed. */

    uint64_t settled_epochs; /* Those that were done with it, by epoch_bit(). */
    uint64_t doubted_epochs; /* Those that may have been. */

    int64_t jumped_ms; /* When a jump last found it owed, or 0. */
    bool is_in_doubt;  /* Some cursor that may have had it is not known. */
};

/* `lane_key` is the event's, whether or not the subscriber has lanes. Returns roughly how many
 * bytes it has read. */
size_t passage_find(const struct subscriber_record *record, struct slice cursor, uint64_t offset,
                    uint64_t lane_key, struct passage *ret);

/* The epochs that were in force at any time from `first_ms` to `last_ms`. */
uint64_t passage_epochs_between(const struct subscriber_record *record, int64_t first_ms,
                                int64_t last_ms);
