#include "cli/commands.h"
#include "cli/position.h"
#include "cli/reading.h"

int command_read(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct read_request request = {0};
    const char *from = NULL;
    const char *to = NULL;
    struct number limit = {0};
    bool newest_first = false;
    const struct option_row options[] = {
        OPTION_STRING("from", &from, "TIME", "From a time (2026-08-31T07:00:00Z) or an age (10m)"),
        OPTION_STRING("to", &to, "TIME", "Up to a time or an age"),
        READING_OPTIONS(request),
        OPTION_NUMBER("limit", &limit, 1, INT64_MAX, "N", "Only the first N", .letter = 'n'),
        OPTION_FLAG("newest-first", &newest_first, "Go back from the end"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "BUS",
        1,
        1,
        "Search a bus's stored events by time, group or pattern, and print them oldest first.\n"
        "A line is the event's data; with --json, also its id, group, time and other metadata.",
        options,
        WORDS("trestle read orders --from 2h --to 1h", "trestle read orders --group alice --json",
              "trestle read orders --pattern '{\"total\": [{\"numeric\": [\">\", 500]}]}' "
              "--newest-first -n 5")};
    const char *bus = options_parse(&usage, argc, argv)[0];
    if (from)
        reading_start_from(&request, from);
    request.to_time_ms = position_parse_time("--to", to);
    if (request.from_time_ms.set &&
        request.from_time_ms.value > number_or(request.to_time_ms, INT64_MAX))
        usage_error("--from must not be after --to");
    if (newest_first)
        request.order = SLICE(READ_NEWEST_FIRST);
    return reading_run(&s, bus, request, number_or(limit, INT64_MAX), false);
}
