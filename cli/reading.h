/* What `read`, `tail` and `export` share: printing a bus's events, one to a line. */
#pragma once

#include "broker/model/read.h"
#include "cli/position.h"
#include "cli/progress.h"
#include "cli/session.h"

#define READING_OPTIONS(request)                                                                   \
    OPTION_TEXT("group", &(request).group_id, "ID", "Only the events of this group"),              \
        OPTION_TEXT("group-account", &(request).group_account, "ID",                               \
                    "The account that published the group (your own)"),                            \
        OPTION_TEXT("pattern", &(request).pattern, "JSON|FILE",                                    \
                    "Only events whose data matches this")

/* Sets where the request starts, from the text of a --from option. */
void reading_start_from(struct read_request *request, const char *from);

/* The same for a range, from --from and --to. Either may be NULL. */
void reading_set_range(struct read_request *request, const char *from, const char *to);

#define READING_RANGE_OPTIONS(from, to)                                                            \
    OPTION_STRING("from", &(from), "TIME", "From " POSITION_HELP),                                 \
        OPTION_STRING("to", &(to), "TIME", "Up to a time or an age")

/* Set the first group of members and leave the rest zero. */
struct reading {
    struct session *session;
    struct number limit;
    bool follows;      /* At the end, it waits for more. */
    const char *doing; /* For the line of progress. */
    /* Takes an event's WITH_METADATA JSON, and returns false if it is not that. NULL prints the
     * data, or with --json all of it. */
    bool (*print)(struct slice event);

    int64_t printed_count;
    uint64_t expired_count; /* Of those that went between two pages. */

    uint64_t expected; /* The sequence number that the next page should start at, or 0. */
    uint64_t scanned_count;
    struct progress progress;
};

/* Opens the session, and prints the events that the request finds on that bus. Returns the exit
 * status. */
int reading_run(struct reading *r, const char *bus, struct read_request request);
