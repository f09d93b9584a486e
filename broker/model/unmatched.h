/* Trestle's own operations for the events that nothing matched. docs/unmatched.md has the members.
 */
#pragma once

#include "broker/model/common.h"

#define COUNTED_BUSES_MAX 1000

/* The events of one source and type. */
struct tally_view {
    bool set;
    struct slice source;
    struct slice type;
    struct number count;
    struct number first_ms;
    struct number last_ms;
    struct list sample_ids; /* struct slice, newest first */
    struct slice reason;    /* For the newest, if there is one. */
};

struct census_view {
    bool set;
    struct slice bus_arn;
    struct slice name;
    struct number count;
    struct number last_ms;
    struct number uncounted;
    struct slice next_sequence_number; /* Of the first that is uncounted. */
    struct list types;                 /* struct tally_view, the last seen first */
    struct number other_count;
};

struct count_unmatched_request {
    bool set;
    struct number max_results;
    struct slice next_token;
};

struct count_unmatched_reply {
    bool set;
    struct list buses; /* struct census_view, without types */
    struct slice next_token;
};

extern const struct shape shape_census_request, shape_census_view;

extern const struct operation operation_count_unmatched;
/* arn_request -> census_view. The second is for the events that a discoverer has left out. */
extern const struct operation operation_list_unmatched, operation_list_undiscovered;
