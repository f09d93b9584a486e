/* Events as the JSON that consumers get. A payload goes in byte for byte. */
#pragma once

#include "broker/event/event.h"
#include "broker/event/event_id.h"

/* What the JSON shows beyond the record. */
struct event_view {
    struct event_ids *ids;
    uint64_t bus;
    struct slice region;
    uint64_t live_offset; /* Events before it are a REPLAY. */
};

/* The RAW form. Octet-stream data becomes a string of base64. */
void event_add_data(struct buffer *out, const struct event *event, const struct event_view *view);

void event_add_metadata(struct buffer *out, const struct event *event);
void event_add_system_metadata(struct buffer *out, const struct event *event,
                               const struct event_view *view);

/* The WITH_METADATA form, which holds those three. */
void event_add_with_metadata(struct buffer *out, const struct event *event,
                             const struct event_view *view);

/* The group id that consumers see, as plain text, even for an event published without one. */
void event_add_group_id(struct buffer *out, const struct event *event,
                        const struct event_view *view);
