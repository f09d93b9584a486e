/* Commands that act on some of a subscriber's events: by id, by time, or all. */
#pragma once

#include "broker/model/delivery.h"
#include "cli/session.h"

struct selection_span {
    const char *from;
    const char *to;
};

#define SPAN_OPTION_COUNT 2
#define SELECTION_SPAN_OPTIONS(span)                                                               \
    OPTION_STRING("from", &(span).from, "TIME", "Events published since this time or age"),        \
        OPTION_STRING("to", &(span).to, "TIME", "Events published up to this time or age")

/* A selection with only the times set. A bad one is a usage error. */
struct event_selection selection_of_span(struct selection_span span);

struct selection_command {
    const struct operation *operation;
    const char *summary;
    const char *const *examples;
    const char *done; /* As in "Skipped 3 events". */
    bool takes_times;
    const char *why_left; /* If the operation can pass over an event that was named. */
};

/* The whole command, through any number of calls. It prints the count. */
int selection_run(const struct selection_command *command, int argc, char **argv);
