/* Lays out the events of a publish or forward command, and hashes their keys. */
#pragma once

#include "broker/event/event.h"
#include "broker/state/command.h"

struct publish_writer {
    /* The caller's. */
    struct buffer *command;
    struct slice hash_key;
    struct publisher publisher;
    bool deduplicates_content; /* Of the entries that have no id. */

    size_t next_item_at;
};

/* Starts the command. Exactly `count` entries must then be added, which satisfy the API's shapes.
 */
void publish_begin(struct publish_writer *w, enum command_kind kind, uint64_t bus, size_t count);

void publish_add_raw(struct publish_writer *w, enum event_kind kind, const struct raw_entry *entry,
                     const struct event_origin *origin);
void publish_add_envelope(struct publish_writer *w, const struct envelope_entry *entry);

/* Holds the place of an entry that failed its checks. */
void publish_add_refused(struct publish_writer *w);
