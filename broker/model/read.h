/* ReadEvents: Trestle's own operation for reading a bus without a subscriber. */
#pragma once

#include "broker/model/common.h"

#define READ_EVENTS_DEFAULT 100
#define READ_EVENTS_MAX 10000

/* At most one of the three starting places may be given. With none, reading starts at the oldest
 * retained event. */
struct read_request {
    bool set;
    struct slice bus_arn;
    struct slice from_sequence_number; /* Inclusive. If it has expired: the oldest retained. */
    struct number from_time_ms;        /* Ingestion time, inclusive. */
    struct number last;                /* That many events before the end; 0 is the end. */
    struct number max_results;
};

struct read_reply {
    bool set;
    /* struct slice: each event as the JSON text that a WITH_METADATA subscriber would get. It holds
     * the payload byte for byte, so it can span lines. A reply ends early at about 1 MiB, and is
     * empty only at the end of the bus. */
    struct list events;
    struct slice next_sequence_number; /* Where to go on from. */
};

extern const struct operation operation_read_events; /* read_request -> read_reply */
