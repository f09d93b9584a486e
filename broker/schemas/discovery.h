/* Discoverers at work. The census shows them each event behind the tail, on its thread. If the
 * newest version of its schema does not cover an event, they propose one that covers both. All that
 * they must remember is in the catalog. */
#pragma once

#include "broker/commit/committer.h"
#include "broker/event/event_label.h"

struct discovery;

struct discovery *discovery_new(struct catalog *catalog, struct committer *committer);

/* Once the committer has stopped. */
void discovery_free(struct discovery *d);

/* A new reference to the bus's discoverer. NULL unless it has one that is started. */
struct resource *discovery_find(struct discovery *d, const struct resource *bus);

/* False: a proposal is on its way, and the event must be shown again. If a limit leaves the event
 * out, `ret_reason` is set, until the next call. */
MUST_USE bool discovery_see(struct discovery *d, const struct resource *discoverer,
                            const struct event *event, struct event_label label,
                            struct slice *ret_reason);
