/* What an event says it is: its source and its type.
 *
 *   an envelope        its source and detail-type
 *   a CloudEvent       the top-level strings `source`, and `type` or else `detail-type`
 *   any other JSON     the top-level strings `source`, and `detail-type` or else `type`
 *   octet-stream data  neither
 *
 * One that the event lacks is empty, and never absent. */
#pragma once

#include "base/arena.h"
#include "broker/event/event.h"

struct event_label {
    struct slice source;
    struct slice type;
};

/* It borrows from both. Only raw JSON is parsed, and only that takes room in the arena. */
struct event_label event_label_of(const struct event *event, struct arena *arena);

/* The same for the data of an entry of PutRawEvents, once it is decoded. It need not be valid. */
struct event_label event_label_of_raw(enum event_kind kind, struct slice data, struct arena *arena);

/* The same for such data that is already parsed. It borrows from `root`, which may be NULL. */
struct yyjson_val;
struct event_label event_label_of_json(enum event_kind kind, struct yyjson_val *root);

/* Of its `type` and `detail-type`, the one that yields to the other. It may be absent. */
struct slice event_label_second_type(enum event_kind kind, struct yyjson_val *root);

/* A member of the label that `root` has more than once, so that readers may differ on it. Absent if
 * there is none. */
struct slice event_label_find_repeat(struct yyjson_val *root);
