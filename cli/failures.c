/* The commands for a subscriber's failure list. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_line.h"
#include "cli/resources.h"
#include "cli/selection.h"

static void print_json(struct failure_view failure, yyjson_val *event) {
    failure.event = (struct slice){0};
    AUTO_REPORT report = {0};
    report_add(&report, operation_list_failures.output->fields[0].shape->element, &failure);
    if (event)
        report_add_json(&report, "Event", event);
    report_print(&report, true);
}

static void print_system_member(const char *label, yyjson_val *event, const char *key) {
    const char *value =
        yyjson_get_str(yyjson_obj_get(yyjson_obj_get(event, "SystemMetadata"), key));
    if (value)
        report_print_line("  %-11s%s", label, value);
}

static void print_text(const struct failure_view *failure, yyjson_val *event) {
    AUTO_BUFFER text = {0};
    text_add_time(&text, failure->failed_ms.value, TIME_SECONDS);
    int64_t attempts = failure->attempts.value;
    report_print_line("%.*s  %.*s  %" PRId64 " %s", SLICE_ARGS(failure->event_id),
                      SLICE_ARGS(failure->state), attempts, attempts == 1 ? "attempt" : "attempts");
    print_system_member("Published", event, "aws:IngestionTime");
    print_system_member("Group", event, "EventGroupId");
    report_print_line("  Failed     %s", buffer_string(&text));
    report_print_line("  Error      %.*s: %.*s", SLICE_ARGS(failure->error_code),
                      SLICE_ARGS(failure->error_message));
    yyjson_val *data = yyjson_obj_get(event, "Data");
    if (!data) {
        report_print_line("  The event cannot be read from its bus.");
        return;
    }
    json_line_write(data, &text);
    (void)fputs("  Data       ", stdout);
    report_print_json(buffer_slice(&text));
}

static void print_failure(const struct failure_view *failure, bool json, bool is_first) {
    g_autoptr(yyjson_doc) event = json_line_parse(failure->event);
    if (!json && !is_first)
        report_print_gap();
    if (json)
        print_json(*failure, yyjson_doc_get_root(event));
    else
        print_text(failure, yyjson_doc_get_root(event));
}

/* One page is in memory at a time. */
static int list(struct session *s, struct event_selection request, int64_t limit) {
    AUTO_BUFFER token = {0};
    int64_t count = 0;
    for (;;) {
        AUTO_ARENA arena = {0};
        struct page page = {0};
        request.max_results = NUMBER(MIN(limit - count, FAILURES_PAGE_MAX));
        struct call call = {&operation_list_failures, &request, &page, &arena,
                            .repeatable_ms = INT64_MAX};
        int r = session_perform(s, &call);
        if (r < 0)
            return r;
        for (size_t i = 0; i < page.items.count; i++)
            print_failure((struct failure_view *)page.items.items + i, s->json, count++ == 0);
        if (!page.next_token.data || count >= limit || fflush(stdout) != 0 || ferror(stdout))
            break;
        token.size = 0;
        buffer_add(&token, page.next_token);
        request.next_token = buffer_slice(&token);
    }
    if (count == 0 && !s->json)
        report_print_line("No failures%s",
                          request.from_ms.set || request.to_ms.set ? " among those events" : "");
    return 0;
}

int command_failures(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    struct selection_span span = {0};
    struct number limit = {0};
    const struct option_row options[] = {
        SELECTION_SPAN_OPTIONS(span),
        OPTION_NUMBER("limit", &limit, 1, INT64_MAX, "N", "Only the first N", .letter = 'n'),
        SUBSCRIBER_BUS_OPTION(bus),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "SUBSCRIBER",
        1,
        1,
        "Show the events that a subscriber could not deliver, oldest first, each with its last\n"
        "error and its data. See also 'trestle redrive' and 'trestle discard'.\n" RECIPIENT_HELP,
        options,
        WORDS("trestle failures billing --from 1h",
              "trestle failures billing --json | jq -r .ErrorCode | sort | uniq -c")};
    const char *name = options_parse(&usage, argc, argv)[0];
    struct event_selection request = selection_of_span(span);
    int r = resource_open_recipient(&s, name, bus, &request.arn);
    return session_status(&s, r < 0 ? r : list(&s, request, number_or(limit, INT64_MAX)));
}

int command_redrive(int argc, char **argv) {
    const struct selection_command command = {
        .operation = &operation_redrive_failures,
        .summary = "Send events on a subscriber's failure list again, with their ids.\n"
                   "Each leaves the list once it is delivered.\n" RECIPIENT_HELP,
        .done = "Redriving",
        .takes_times = true,
        .examples = WORDS("trestle redrive billing --all",
                          "trestle redrive billing 5b1f0c7e-2a43-4d19-9c60-7e8a1f3b2d45"),
    };
    return selection_run(&command, argc, argv);
}

int command_discard(int argc, char **argv) {
    const struct selection_command command = {
        .operation = &operation_discard_failures,
        .summary =
            "Take FAILED events off a subscriber's failure list, undelivered.\n" RECIPIENT_HELP,
        .done = "Discarded",
        .takes_times = true,
        .why_left = "they are still being tried; 'trestle subscriber skip' gives up on them",
        .examples =
            WORDS("# Those published more than a week ago", "trestle discard billing --to 7d"),
    };
    return selection_run(&command, argc, argv);
}
