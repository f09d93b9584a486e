/* What `publish` and `import` share: the way from the input to the bus, and the summary. */
#pragma once

#include "cli/event_input.h"
#include "cli/publisher.h"

struct publishing {
    struct publisher publisher;
    struct event_input input;
    const char *doing;   /* Such as "Publishing". */
    const char *done;    /* Such as "Published". */
    size_t first_number; /* What starts on an earlier line is passed over. */
    /* Makes the event for one JSON value of the input. It may borrow from the value and the arena.
     * A failure is that of the value alone, unless it is -ECANCELED. */
    int (*convert)(void *context, struct slice json, struct arena *arena,
                   struct outgoing_event *ret, struct error *error);
    void *context;
};

/* Opens the file, which is standard input if it is NULL or "-", and the session. Finds the bus. */
MUST_USE int publishing_open(struct publishing *job, const char *bus, const char *file);

/* Publishes the input, says how far it got, and returns the exit status. `deduplicates` promises
 * that the broker will recognise each event if it is sent again. */
int publishing_run(struct publishing *job, bool deduplicates);
