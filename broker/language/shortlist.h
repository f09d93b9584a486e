/* Narrows many entries down to the few that an event might match.
 *
 * A gate stands for the probes of one condition, and opens if some leaf meets one. Each entry has a
 * route: the gates that any event it matches must open, the narrowest first. An $or gives several
 * routes. Routes share a tree, and go down it only as far as it takes to part them from all but a
 * few others. So a condition that many entries share is checked once, and a broad one that they do
 * not share is seldom indexed at all. Routes that end together are grouped by a veto. */
#pragma once

#include "broker/language/document.h"
#include "broker/language/matcher.h"

/* The caller sets the first two members, and zeroes the rest. A pattern may later be swapped for
 * one with the same text. */
struct listing {
    const struct event_pattern *patterns[MATCHER_PARTS];
    struct path **paths[MATCHER_PARTS];
    struct route *routes;
    uint64_t last_event;
};

struct shortlist *shortlist_new(void);
/* It must be empty. */
void shortlist_free(struct shortlist *shortlist);

void shortlist_add(struct shortlist *shortlist, struct listing *listing);
void shortlist_remove(struct shortlist *shortlist, struct listing *listing);

typedef struct listing *listing_ref;

/* Appends, once, a listing_ref for each that the event might match. */
void shortlist_select(struct shortlist *shortlist, const struct document *document,
                      struct buffer *out);
