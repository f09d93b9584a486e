#include "cli/reading.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/json_line.h"
#include "cli/position.h"
#include "cli/resources.h"
#include "cli/text_file.h"

#define POLL_MS 100
#define OUTPUT_BYTES (64 * KiB)

void reading_start_from(struct read_request *request, const char *from) {
    struct position position = position_parse("--from", from);
    request->last = (struct number){position.kind == POSITION_LATEST, 0};
    request->from_time_ms = (struct number){position.kind == POSITION_TIME, position.time_ms};
}

void reading_set_range(struct read_request *request, const char *from, const char *to) {
    if (from)
        reading_start_from(request, from);
    request->to_time_ms = position_parse_time("--to", to);
    if (request->from_time_ms.set &&
        request->from_time_ms.value > number_or(request->to_time_ms, INT64_MAX))
        usage_error("--from must not be after --to");
}

static int bad_reply(struct session *s) {
    return error_set(&s->error, EBADMSG, "the broker's reply to ReadEvents makes no sense");
}

static int64_t count_left(const struct reading *r) {
    return number_or(r->limit, INT64_MAX) - r->printed_count;
}

static void show_progress(struct reading *r, const struct read_reply *reply) {
    r->scanned_count += reply->scanned_count.value;
    r->progress.total = r->scanned_count + reply->remaining_count.value;
    progress_update(&r->progress, r->scanned_count);
}

static void restart_progress(struct reading *r) {
    progress_hide();
    r->scanned_count = 0;
    r->progress = (struct progress){.doing = r->doing, .unit = "events"};
}

static bool print_event(struct slice text, bool whole, struct buffer *line) {
    g_autoptr(yyjson_doc) doc = json_line_parse(text);
    yyjson_val *event = yyjson_doc_get_root(doc);
    yyjson_val *data = yyjson_obj_get(event, "Data");
    if (!data)
        return false;
    json_line_write(whole ? event : data, line);
    report_print_json(buffer_slice(line));
    return true;
}

static int print_events(struct reading *r, const struct list *events) {
    AUTO_BUFFER line = {0};
    for (size_t i = 0; i < events->count; i++, r->printed_count++) {
        struct slice event = ((struct slice *)events->items)[i];
        if (!(r->print ? r->print(event) : print_event(event, r->session->json, &line)))
            return bad_reply(r->session);
    }
    return 0;
}

/* Only a page that has looked at every event in turn can tell. */
static void mind_expiry(struct reading *r, const struct read_request *request,
                        const struct read_reply *reply, uint64_t next) {
    uint64_t first = next - reply->scanned_count.value;
    if (r->expected && first > r->expected) {
        r->expired_count += first - r->expected;
        complain("%" PRIu64 " events expired before they were read", first - r->expected);
    }
    bool is_waiting_for_time = request->from_time_ms.set && reply->scanned_count.value == 0;
    r->expected = request->group_id.data || request->order.data || is_waiting_for_time ? 0 : next;
}

static int print_pages(struct reading *r, struct read_request request) {
    struct session *s = r->session;
    AUTO_BUFFER place = {0};
    for (;;) {
        AUTO_ARENA arena = {0};
        struct read_reply reply = {0};
        struct call call = {&operation_read_events, &request, &reply, &arena,
                            .repeatable_ms = INT64_MAX};
        request.max_results = NUMBER(MIN(count_left(r), READ_EVENTS_MAX));
        uint64_t next;
        int result = session_perform(s, &call);
        if (result < 0)
            return result;
        if (!text_parse_decimal(reply.next_sequence_number, &next))
            return bad_reply(s);
        mind_expiry(r, &request, &reply, next);
        result = print_events(r, &reply.events);
        if (result < 0 || fflush(stdout) != 0 || ferror(stdout) || count_left(r) <= 0 ||
            (!reply.next_token.data && !r->follows))
            return result;

        place.size = 0;
        buffer_add(&place, slice_or(reply.next_token, reply.next_sequence_number));
        request.next_token = reply.next_token.data ? buffer_slice(&place) : (struct slice){0};
        request.from_sequence_number = (struct slice){0};
        if (reply.next_token.data) {
            show_progress(r, &reply);
            continue;
        }
        restart_progress(r);
        if (reply.scanned_count.value == 0)
            interrupt_wait(-1, POLL_MS);
        /* A time that is still to come stays the starting place. */
        if (reply.scanned_count.value == 0 && request.from_time_ms.set)
            continue;
        request.from_time_ms.set = request.last.set = false;
        request.from_sequence_number = buffer_slice(&place);
    }
}

int reading_run(struct reading *r, const char *bus, struct read_request request) {
    if (request.group_account.data && !request.group_id.data)
        usage_error("--group-account needs --group");
    text_file_resolve_pattern("pattern", &r->session->arena, &request.pattern);
    restart_progress(r);
    static char output[OUTPUT_BYTES]; /* Each page is flushed. */
    if (!isatty(STDOUT_FILENO))
        (void)setvbuf(stdout, output, _IOFBF, sizeof output);
    int result = resource_open_any_bus(r->session, bus, &request.bus_arn);
    return session_status(r->session, result ?: print_pages(r, request));
}
