/* Plans the routes of shortlist.h. */
#pragma once

#include "broker/language/probe.h"
#include "broker/language/veto.h"

/* Names a gate: for each term of a condition, its probe of that index. */
struct waypoint {
    uint16_t breadth;
    uint16_t probe_count;
    uint16_t part;
    uint16_t field;
    uint16_t probe;
    uint16_t condition;
};

struct route {
    struct route *next; /* Of the same listing. */
    struct listing *listing;
    GList link; /* In `node`. */
    struct node *node;
    struct veto veto;
    uint16_t passed;
    uint16_t count;
    struct waypoint waypoints[];
};

/* Sets `listing->routes`. Each is one allocation. The listing is in the tally. */
void routes_plan(struct listing *listing, const struct veto_tally *tally);

/* Appends the waypoint's probes. */
void waypoint_add_probes(struct buffer *out, const struct listing *listing,
                         const struct waypoint *waypoint);
