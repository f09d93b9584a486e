/* What the commit thread has on the subscribers of a trace's stop. It gives that a page at a time,
 * and then the ledger, which therefore has all that their cursors imply. */
#pragma once

#include "broker/api/trace.h"
#include "broker/state/departed.h"

struct gathering {
    struct trace *trace;
    uint64_t lane_key;

    struct dossier **dossiers;
    size_t count;
    bool is_incomplete;          /* Some subscribers were left out, or have been forgotten. */
    struct ledger_search search; /* The gathering ends with it. */

    size_t room;
    uint64_t *numbers; /* Of the bus's subscribers. */
    size_t number_count;
    size_t at;
    struct departed_place departed;
    bool has_all_departed;
    int64_t stamp_ms;
    size_t page_bytes;
};

/* For the stop that is being examined, whose event this is. */
struct gathering gathering_begin(struct trace *t, const struct event *event);

/* On the commit thread: one page more. */
void gathering_go_on(struct gathering *g, struct state *state);

/* Once the search is done: leaves one dossier for each subscriber, with its entries of the ledger.
 */
void gathering_file_entries(struct gathering *g);
