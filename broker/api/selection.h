#pragma once

#include "broker/api/call.h"
#include "broker/model/delivery.h"

/* Either offsets, or else a range of them. */
struct selection {
    struct list offsets; /* uint64_t, rising. */
    uint64_t first_offset;
    uint64_t end_offset;
};

/* Finds the subscriber of a `struct event_selection`, and the offsets that it picks. Unless it
 * `must_pick`, a request that picks nothing means all. A token is the next sequence number. */
MUST_USE int call_select(struct call *call, bool must_pick, struct selection *ret);
