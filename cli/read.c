#include "cli/commands.h"
#include "cli/reading.h"

int command_read(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct read_request request = {0};
    const char *from = NULL;
    const char *to = NULL;
    struct reading reading = {&s, .doing = "Searching"};
    bool newest_first = false;
    const struct option_row options[] = {
        READING_RANGE_OPTIONS(from, to),
        READING_OPTIONS(request),
        OPTION_NUMBER("limit", &reading.limit, 1, INT64_MAX, "N", "Only the first N",
                      .letter = 'n'),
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
    reading_set_range(&request, from, to);
    if (newest_first)
        request.order = SLICE(READ_NEWEST_FIRST);
    return reading_run(&reading, bus, request);
}
