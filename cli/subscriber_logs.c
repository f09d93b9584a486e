#include <inttypes.h>
#include <stdio.h>

#include "broker/model/delivery.h"
#include "cli/interrupt.h"
#include "cli/position.h"
#include "cli/subscriber.h"

#define POLL_MS 250

/* Prints pages until one is the last, or the output fails. */
static int print_pages(struct session *s, struct log_request request, bool follow) {
    AUTO_BUFFER token = {0};
    for (;;) {
        AUTO_ARENA arena = {0};
        struct log_reply reply = {0};
        struct call call = {&operation_read_subscriber_log, &request, &reply, &arena,
                            .repeatable_ms = INT64_MAX};
        int r = session_perform(s, &call);
        if (r < 0)
            return r;
        for (size_t i = 0; i < reply.records.count; i++)
            report_print_json(((struct slice *)reply.records.items)[i]);
        if (reply.unreadable.value > 0)
            complain("records left out, since they are damaged or their data key is gone: %" PRId64,
                     reply.unreadable.value);
        if (fflush(stdout) != 0 || ferror(stdout) || (reply.is_at_end.value && !follow))
            return 0;

        if (reply.is_at_end.value)
            interrupt_wait(-1, POLL_MS);
        token.size = 0;
        buffer_add(&token, reply.next_token);
        request.next_token = buffer_slice(&token);
    }
}

static void warn_if_off(struct session *s, struct slice arn) {
    struct subscriber_view view = {0};
    if (session_call(s, &operation_describe_subscriber, &(struct arn_request){.arn = arn}, &view) ==
            0 &&
        slice_is(slice_or(view.log.level, SLICE("OFF")), "OFF"))
        complain("its log is off; turn it on with 'trestle subscriber update --log-level'");
}

int subscriber_logs(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const char *from = NULL;
    bool follow = false;
    bool is_this_node = false;
    const struct option_row options[] = {
        OPTION_STRING("from", &from, "TIME", "Start at this time, or this long ago, such as 10m"),
        OPTION_FLAG("follow", &follow, "Wait for more", .letter = 'f'),
        OPTION_FLAG("this-node", &is_this_node, "Read the endpoint's own log, not the leader's"),
        SUBSCRIBER_BUS_OPTION(bus),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {"SUBSCRIBER",
                                1,
                                1,
                                "Print a subscriber's log records, oldest first, as JSON lines.\n"
                                "In a cluster, each node has those from when it led.",
                                options,
                                WORDS("trestle subscriber logs billing --from 10m --follow")};
    const char *name = options_parse(&usage, argc, argv)[0];
    struct log_request request = {.from_ms = position_parse_time("--from", from),
                                  .is_this_node = NUMBER(is_this_node)};
    int r = resource_open_subscriber(&s, name, bus, &request.arn);
    if (r < 0)
        return session_status(&s, r);
    warn_if_off(&s, request.arn);
    return session_status(&s, print_pages(&s, request, follow));
}
