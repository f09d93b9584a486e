/* Lays out the events of a publish or forward command, and hashes their keys. */
#pragma once

#include "broker/event/event.h"
#include "broker/event/message.h"
#include "broker/state/command.h"

struct publish_writer {
    /* The caller's. */
    struct buffer *command;
    struct buffer *bodies; /* It is left with them as they were before sealing. */
    struct slice hash_key;
    struct publisher publisher;
    bool deduplicates_content; /* Of the entries that have no id. */
    uint64_t revision;

    size_t next_item_at;
};

/* Makes room for `count` entries with about that much content. */
void publish_reserve(struct publish_writer *w, size_t content_bytes, size_t count);

/* Starts the command. Exactly `count` entries must then be added, which satisfy the API's shapes.
 */
void publish_begin(struct publish_writer *w, enum command_kind kind, uint64_t bus, size_t count);

void publish_add_raw(struct publish_writer *w, enum event_kind kind, const struct raw_entry *entry,
                     const struct event_origin *origin);
void publish_add_decoded(struct publish_writer *w, const struct raw_entry *entry, struct slice json,
                         const struct event_schema *schema);
void publish_add_envelope(struct publish_writer *w, const struct envelope_entry *entry,
                          const struct event_origin *origin, const struct event_history *history);

/* For a queue with those settings. A FIFO message counts as a duplicate only if it `deduplicates`.
 * One that keeps its sending time also keeps its place in retention. */
void publish_add_message(struct publish_writer *w, const struct queue_settings *settings,
                         const struct message *message, bool deduplicates);

/* The size that the command will have. */
static inline size_t publish_size(const struct publish_writer *w) {
    return w->command->size + w->bodies->size + SEAL_OVERHEAD_BYTES;
}

/* Seals the bodies for the log. -ENOKEY: it is locked. With no bodies `log` may be NULL. */
MUST_USE int publish_end(struct publish_writer *w, struct bus_log *log, struct error *error);

/* Holds the place of an entry that failed its checks. */
void publish_add_refused(struct publish_writer *w);

/* To precede publish_end(). The entries after the first that is refused then only hold their places
 * too. */
void publish_stop_at_refusal(struct publish_writer *w);

/* What the group table knows that account's group by. */
void publish_group_key(struct slice hash_key, struct slice account, struct slice group_id,
                       uint8_t ret[GROUP_KEY_BYTES]);
