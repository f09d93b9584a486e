#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/export_line.h"
#include "cli/reading.h"
#include "cli/report.h"

/* For a terminal, control characters matter more than the payload's exact bytes. */
static bool show_line(struct slice event) {
    AUTO_BUFFER line = {0};
    if (!export_line_write(event, &line))
        return false;
    report_print_json(buffer_slice(&line));
    return true;
}

static bool write_line(struct slice event) {
    AUTO_BUFFER line = {0};
    if (!export_line_write(event, &line))
        return false;
    buffer_add_byte(&line, '\n');
    (void)fwrite(line.data, 1, line.size, stdout);
    return true;
}

int command_export(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct read_request request = {0};
    const char *from = NULL;
    const char *to = NULL;
    const struct option_row options[] = {
        READING_RANGE_OPTIONS(from, to),
        READING_OPTIONS(request),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "BUS",
        1,
        1,
        "Print the events that a bus has now as JSON Lines, oldest first, each with its group and "
        "metadata. 'trestle import' publishes them again. The output is not sealed.",
        options,
        WORDS("trestle export orders > orders.jsonl",
              "trestle export orders --from 2d --to 1d | gzip > yesterday.jsonl.gz")};
    const char *bus = options_parse(&usage, argc, argv)[0];
    reading_set_range(&request, from, to);
    struct reading reading = {&s, .doing = "Exporting",
                              .print = isatty(STDOUT_FILENO) ? show_line : write_line};
    int status = reading_run(&reading, bus, request);
    if (status != EXIT_SUCCESS && reading.printed_count == 0)
        return status;
    if (status != EXIT_SUCCESS || ferror(stdout) || reading.expired_count > 0)
        return complain("the export is incomplete");
    complain("exported %" PRId64 " event%s", reading.printed_count,
             reading.printed_count == 1 ? "" : "s");
    return EXIT_SUCCESS;
}
