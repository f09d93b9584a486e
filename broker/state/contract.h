/* A contract at work. It never changes, so any thread may use the one that its bus's version has.
 */
#pragma once

#include "broker/event/event_json.h"
#include "broker/event/event_label.h"
#include "broker/state/catalog.h"

struct contract {
    struct contract_record record;
    GPtrArray *bindings;              /* struct resource, by source and then type */
    _Atomic uint64_t *rejected_count; /* Shared with its other versions. */
};

/* Of the bindings that the catalog now has for the bus. NULL if it has no contract. `old` is the
 * version before, or NULL. */
struct contract *contract_new(struct catalog *catalog, const struct resource_record *bus,
                              struct contract *old);
void contract_unref(struct contract *c);

static inline const struct binding *binding_of(const struct resource *r) {
    return &r->record.binding.view;
}

/* NULL if the type is unknown, or `c` is NULL. */
struct resource *contract_find_binding(const struct contract *c, struct event_label label);

/* Whether either of its modes is at least that strict. `c` may be NULL, here and below. */
static inline bool contract_reaches(const struct contract *c, enum contract_mode mode) {
    return c && MAX(c->record.unknown_types, c->record.bad_payloads) >= mode;
}

/* The entries that this node has rejected since it started. */
static inline uint64_t contract_rejected_count(const struct contract *c) {
    return c ? *c->rejected_count : 0;
}

static inline void contract_count_rejection(const struct contract *c) {
    ++*c->rejected_count;
}

/* contract_breach.c */

struct breach {
    struct event_label label;
    struct slice text; /* It can quote the payload. */
};

/* Whether the event breaks a part of the contract whose mode is at least `mode`. A schedule's tick
 * breaks nothing, and a replayed event is never rejected. The result borrows from the event and the
 * arena.
 *
 * An I/O loop gives an `allowance` of work, in rough nanoseconds. If that ends up negative there is
 * no verdict, and a thread that has time must ask again with none. */
bool contract_find_breach(const struct contract *c, const struct event *event,
                          const struct event_view *view, enum contract_mode mode,
                          int64_t *allowance, struct arena *arena, struct breach *ret);

/* For the view on such a thread. The envelopes that it checks then have stand-ins for their ids. */
void contract_init_ids(struct event_ids *ids);
