/* Sends events in order, in batches within the API's limits, and accounts for each of them: on
 * standard error if it fails, and on standard output with --json. One batch is in flight at a time,
 * since a failed one must not be overtaken. */
#pragma once

#include "base/limits.h"
#include "broker/model/classic.h"
#include "cli/outgoing_event.h"
#include "cli/session.h"

/* Set the first group of members and leave the rest zero. */
struct publisher {
    struct session *session;
    struct slice bus_arn;
    bool is_classic;
    bool deduplicate_content;
    int64_t repeatable_ms; /* For how long the broker is sure to recognise a batch sent again. */
    bool from_arguments;   /* Events' numbers are those of arguments rather than lines. */
    bool stops_at_failure; /* No event is stored after one that the broker refuses. */

    size_t published;
    size_t duplicates;
    size_t failed;
    size_t unknown;
    size_t loss_counts[LOSS_COUNT]; /* Among those published. */
    size_t resume_number; /* Once it has stopped: all events before this one are settled. */

    struct arena arena;
    size_t count;
    size_t bytes;
    bool has_envelopes;
    /* The batch's events and those rejected among them, so that all are reported in order. */
    struct pending_event {
        size_t number;
        struct slice rejection; /* Absent if it is in the batch. */
        unsigned losses;
    } pending[4 * PUBLISH_ENTRIES_MAX];
    size_t pending_count;
    union {
        struct raw_entry raw[PUBLISH_ENTRIES_MAX];
        struct envelope_entry envelopes[PUBLISH_ENTRIES_MAX];
        struct classic_entry classic[CLASSIC_ENTRIES_MAX];
    };
};

/* Whether the API takes such an entry. One that it does not would fail its whole batch. */
MUST_USE int publisher_check(const struct publisher *p, const struct outgoing_event *event,
                             struct error *error);

/* The next three may send a batch, and fail if all of it does or if they stop at a failure. They
 * have then said why, and from where on nothing was published. Nothing more may be added. */

/* Copies an event that has passed publisher_check(). */
MUST_USE int publisher_add(struct publisher *p, size_t number, const struct outgoing_event *event);

/* Notes an event that cannot be sent. It is reported with the batch. */
MUST_USE int publisher_reject(struct publisher *p, size_t number, const char *cause);

/* Call it last, too: it frees the batch. */
MUST_USE int publisher_flush(struct publisher *p);

/* Says that nothing from `number` on was published. */
void publisher_report_stop(struct publisher *p, size_t number);
