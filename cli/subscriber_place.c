/* The commands that stop, start and move a subscriber's delivery. */
#include "cli/position.h"
#include "cli/selection.h"
#include "cli/subscriber.h"

static int set_state(struct session *s, const struct subscriber_view *update, const char *verb) {
    struct subscriber_view reply = {0};
    int r = session_call(s, &operation_update_subscriber, update, &reply);
    if (r == 0 && s->json)
        report_print_value(operation_update_subscriber.output, &reply);
    else if (r == 0)
        report_print_line("%s subscriber %.*s", verb, SLICE_ARGS(reply.name));
    return r;
}

static int pause_delivery(struct session *s, struct slice arn) {
    return set_state(s, &(struct subscriber_view){.arn = arn, .state = SLICE("STOPPED")}, "Paused");
}

int subscriber_pause(int argc, char **argv) {
    return subscriber_run(pause_delivery, "Stop delivering. Events wait until it is resumed.",
                          WORDS("trestle subscriber pause billing"), argc, argv);
}

/* The API would ignore the position. */
static int check_paused(struct session *s, struct slice arn) {
    struct subscriber_view present = {0};
    int r = session_call(s, &operation_describe_subscriber, &(struct arn_request){.arn = arn},
                         &present);
    if (r == 0 && !slice_is(present.state, "STOPPED"))
        return error_set(&s->error, EINVAL,
                         "the subscriber is not paused; 'trestle subscriber seek' can move it");
    return r;
}

int subscriber_resume(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const char *from = NULL;
    const struct option_row options[] = {
        OPTION_STRING("from", &from, "latest", "Drop the backlog instead"),
        SUBSCRIBER_BUS_OPTION(bus),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {"SUBSCRIBER",
                                1,
                                1,
                                "Deliver again, starting with the backlog.",
                                options,
                                WORDS("trestle subscriber resume billing")};
    const char *name = options_parse(&usage, argc, argv)[0];
    if (from && g_ascii_strcasecmp(from, "latest") != 0)
        usage_error("--from can only be latest; for another place, use 'trestle subscriber seek'");
    struct subscriber_view update = {.state = SLICE("RUNNING")};
    int r = resource_open_subscriber(&s, name, bus, &update.arn);
    if (r == 0 && from) {
        update.resume_position = SLICE("LATEST");
        r = check_paused(&s, update.arn);
    }
    return session_status(&s, r < 0 ? r : set_state(&s, &update, "Resumed"));
}

static int seek(struct session *s, struct slice arn, struct position to) {
    static const char *const names[] = {[POSITION_LATEST] = "LATEST",
                                        [POSITION_HORIZON] = "HORIZON",
                                        [POSITION_TIME] = "TIMESTAMP"};
    struct seek_request request = {.arn = arn,
                                   .position = slice_from_string(names[to.kind]),
                                   .time_ms = {to.kind == POSITION_TIME, to.time_ms}};
    struct seek_reply reply = {0};
    int r = session_call_once(s, &operation_seek_subscriber, &request, &reply);
    struct slice name = resource_name(arn);
    if (r == 0 && s->json)
        report_print_value(operation_seek_subscriber.output, &reply);
    else if (r == 0)
        report_print_line("Moved subscriber %.*s to sequence number %.*s", SLICE_ARGS(name),
                          SLICE_ARGS(reply.next_sequence_number));
    return r;
}

int subscriber_seek(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    const struct option_row options[] = {SUBSCRIBER_BUS_OPTION(bus), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        "SUBSCRIBER PLACE",
        2,
        2,
        "Deliver afresh from another place: back to repeat events, or ahead to drop them.\n"
        "PLACE is " POSITION_HELP ".",
        options,
        WORDS("# Deliver the last two hours again", "trestle subscriber seek billing 2h",
              "# Drop the backlog", "trestle subscriber seek billing latest")};
    char **operands = options_parse(&usage, argc, argv);
    struct position to = position_parse("PLACE", operands[1]);
    struct slice arn;
    int r = resource_open_recipient(&s, operands[0], bus, &arn);
    return session_status(&s, r < 0 ? r : seek(&s, arn, to));
}

int subscriber_skip(int argc, char **argv) {
    const struct selection_command command = {
        .operation = &operation_skip_events,
        .summary = "Give up on events that are being retried, so that their groups move on.\n"
                   "They go on the failure list. 'trestle subscriber lag' shows their ids.",
        .done = "Skipped",
        .examples = WORDS("trestle subscriber skip billing 5b1f0c7e-2a43-4d19-9c60-7e8a1f3b2d45"),
    };
    return selection_run(&command, argc, argv);
}
