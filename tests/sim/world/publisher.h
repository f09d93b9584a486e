/* Publishing, with retries where they are safe. */
#pragma once

#include "tests/sim/world/caller.h"
#include "tests/sim/world/ledger.h"

#define CONSIGNMENT_EVENTS_MAX 6

/* The events of one request. */
struct consignment {
    enum bus_role bus;
    bool has_ids; /* For deduplication. */
    bool may_be_stored;
    size_t count;
    struct sent_event *events[CONSIGNMENT_EVENTS_MAX];
};

struct consignment consignment_new(enum bus_role bus, bool has_ids);

/* One attempt. Without a node it goes to any. */
enum answer consignment_send(struct consignment *m, struct caller *c, struct host *node,
                             int64_t patience_us);

/* Sends it until it is acknowledged, or until another attempt could store it twice. */
void consignment_see_through(struct consignment *m, struct caller *c);

/* These publish until the storm ends. */
void publish_small_events(void);
void publish_large_events(void);
