#include "cli/commands.h"
#include "cli/position.h"
#include "cli/reading.h"

#define LAST_DEFAULT 10

int command_tail(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct read_request request = {0};
    const char *from = NULL;
    bool no_follow = false;
    const struct option_row options[] = {
        OPTION_NUMBER("last", &request.last, 0, INT64_MAX, "N", "Start with the last N events (10)",
                      .letter = 'n'),
        OPTION_STRING("from", &from, "START", POSITION_HELP),
        READING_OPTIONS(request),
        OPTION_FLAG("no-follow", &no_follow, "Stop at the end instead of waiting for more"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "BUS",
        1,
        1,
        "Print a bus's events, one to a line, and wait for more.\n"
        "A line is the event's data; with --json, also its id, group, time and other metadata.",
        options,
        WORDS("trestle tail orders",
              "trestle tail orders --from 10m --pattern '{\"detail-type\": [\"order.created\"]}'")};
    const char *bus = options_parse(&usage, argc, argv)[0];
    if (from && request.last.set)
        usage_error("--last and --from exclude each other");
    if (from)
        reading_start_from(&request, from);
    else
        request.last = NUMBER(number_or(request.last, LAST_DEFAULT));
    return reading_run(&(struct reading){&s, .follows = !no_follow, .doing = "Reading"}, bus,
                       request);
}
