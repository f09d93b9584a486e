#include "cli/commands.h"
#include "cli/export_line.h"
#include "cli/publishing.h"

static int read_line(void *destination, struct slice line, struct arena *arena,
                     struct outgoing_event *ret, struct error *error) {
    return export_line_read(line, *(struct export_destination *)destination, arena, ret, error);
}

static void tell_losses(const struct publisher *p) {
    static const char *const what[LOSS_COUNT] = {
        [LOSS_REPLAY_NAME] = "replay-name, which only a replay can set; rules and filters on it "
                             "will match differently",
        [LOSS_TRACE_HEADER] = "TraceHeader, which only a classic bus takes",
        [LOSS_CONTENT_TYPE] = "ContentType, which became application/json, and the aws: members of "
                              "SystemMetadata that go with it",
    };
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        size_t count = p->loss_counts[loss];
        if (count > 0)
            complain("%zu %s %s", count, count == 1 ? "event lost its" : "events lost their",
                     what[loss]);
    }
}

static void advise(const struct publishing *job, int status) {
    const struct publisher *p = &job->publisher;
    if (status == EXIT_SUCCESS && p->published + p->duplicates == 0)
        complain("the input has no events%s",
                 job->first_number > 1 ? " from that line on" : "; did the export succeed?");
    if (p->resume_number <= MAX(job->first_number, 1))
        return;
    complain("to go on, run it again with --from-line %zu%s", p->resume_number,
             p->failed > 0 && p->stops_at_failure ? "; --skip-bad-lines goes past such lines" : "");
}

int command_import(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct number from_line = {0};
    bool skips = false;
    bool allows_repeats = false;
    const struct option_row options[] = {
        OPTION_NUMBER("from-line", &from_line, 1, INT64_MAX, "N", "Pass over the lines before it"),
        OPTION_FLAG("skip-bad-lines", &skips, "Name a bad line and go on, rather than stop there"),
        OPTION_FLAG("allow-repeats", &allows_repeats,
                    "Do without deduplication, as a classic bus must"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "BUS [FILE]",
        1,
        2,
        "Publish the events of 'trestle export', from FILE or standard input, in their order and "
        "with their groups and metadata. The bus's subscribers get them as new events.\n\n"
        "Within the bus's deduplication window, an event that is imported again is not stored "
        "again. With --json, print each line's result.",
        options,
        WORDS("trestle import orders orders.jsonl", "# Go on where it stopped",
              "zcat orders.jsonl.gz | trestle import orders --from-line 81201",
              "# Copy a bus to another cluster",
              "trestle export orders --profile old | trestle import orders --profile new")};
    char **operands = options_parse(&usage, argc, argv);
    struct export_destination destination = {.deduplicates = !allows_repeats};
    struct publishing job = {
        .publisher = {.session = &s, .stops_at_failure = !skips},
        .input = {.is_export = true, .is_known_good = from_line.value > 1},
        .doing = "Importing",
        .done = "Imported",
        .first_number = from_line.value,
        .convert = read_line,
        .context = &destination,
    };
    int r = publishing_open(&job, operands[0], operands[1]);
    if (r < 0)
        return session_status(&s, r);
    destination.is_classic = job.publisher.is_classic;
    if (destination.is_classic && !allows_repeats)
        usage_error("a classic bus has no deduplication, so a second import would store every "
                    "event again; to accept that, add --allow-repeats");
    int status = publishing_run(&job, destination.deduplicates);
    tell_losses(&job.publisher);
    advise(&job, status);
    return status;
}
