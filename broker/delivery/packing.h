/* Turns a batch into the events of one call: it renders or transforms each, works out its
 * parameters, and decides which fit. Expressions are evaluated a slice of time at once, on the
 * quickest tier that is enough for them, so that none holds up a loop. */
#pragma once

#include <stdatomic.h>

#include "broker/delivery/dispatcher.h"
#include "broker/delivery/workshop.h"
#include "broker/targets/recipe.h"

/* A call's events are held in the window, and again in its body. */
#define CALL_COPIES 2

/* What the packings of one loop share. */
struct packers {
    struct loop *loop;
    struct workshop *workshop;
    struct jsonata_machine *machine;
    struct buffer scratch;
    size_t away_count; /* Packings that have yet to come back. */
};

/* How one filter version of a subscriber is delivered. Reference-counted, on its loop. */
struct plan {
    struct resource *subscriber;
    uint64_t account;
    uint64_t version;
    const struct target_type *type;
    struct recipe recipe;
    void *memo;     /* The type's. */
    enum tier tier; /* That its expressions have lately needed. */
};

struct plan *plan_new(struct resource *subscriber, const struct filter_version *version);
struct plan *plan_without_recipe(struct resource *subscriber); /* The caller makes that. */
void plan_unref(struct plan *plan);

struct packing {
    /* The caller's. */
    struct packers *packers;
    struct plan *plan;
    void (*on_packed)(struct packing *p); /* On the loop. */
    atomic_bool is_called_off;            /* It then comes back soon, unfinished. */

    /* One for each parcel. Those that go in the call have an `invoke` and no `failure`. Those that
     * have neither are left for a later call. */
    struct consignment *items;
    size_t count;
    size_t bytes;               /* Of those that go. */
    struct call_result failure; /* Of them all, if it has a code. */
    struct arena arena;

    struct slice *inputs; /* For $events. */
    int64_t *times_ms;    /* Of their ingestion. */
    uint64_t *lanes;
    GHashTable *stopped_lanes;
    size_t next;
    size_t end;
    size_t made_bytes;
    size_t held_bytes; /* Those, as the budget counts them. */
    bool can_wait;     /* While memory is short, all of its items may be left for later. */
    bool awaits_parameters;
    const struct consignment *first;
    enum tier tier;
    int64_t spent_us;
    size_t evaluated;
    struct screening *screening;
    struct task task;
};

/* True if it is packed already. Otherwise `on_packed` follows, and until then it looks at neither
 * the batch nor the view, and must stay where it is. RAW payloads borrow from the parcels. */
bool packing_start(struct packing *p, const struct batch *batch, const struct event_view *view);

/* An event that is in no log. */
struct packing_input {
    struct slice json;    /* What the recipe sees. */
    struct slice payload; /* These two unless it makes another. */
    enum payload_form form;
    int64_t time_ms;
    uint64_t lane;
};

/* The same for those, whose text must outlive the packing. */
bool packing_start_with(struct packing *p, const struct packing_input *inputs, size_t count);

/* For a packed call whose screening has been put off. `on_packed` follows again. */
void packing_finish_screening(struct packing *p, struct screening *screening);

void packing_free(struct packing *p);
