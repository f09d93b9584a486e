/* A stored message as a receive shows it. */
#pragma once

#include "broker/event/event_id.h"
#include "broker/event/message.h"
#include "broker/state/queue.h"

struct message_viewer {
    const struct resource *queue;
    const struct receive_request *request; /* NULL asks for every attribute. */
    struct event_ids *ids;
    struct arena *arena;
    struct buffer *scratch;
};

/* With no handle. It copies what it needs into the arena, and leaves room for one more system
 * attribute. */
struct received_message message_view(const struct message_viewer *v, const struct message *message,
                                     const struct taken *taken);

struct slice receipt_handle_text(struct slice hash_key, const struct event_ids *ids, uint64_t queue,
                                 struct claim claim, struct arena *arena);

/* False unless it is a handle of that queue's. */
MUST_USE bool receipt_handle_parse(struct slice hash_key, const struct event_ids *ids,
                                   uint64_t queue, struct slice text, struct claim *ret);
