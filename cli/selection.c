#include "cli/selection.h"

#include <inttypes.h>

#include "cli/position.h"
#include "cli/resources.h"

struct event_selection selection_of_span(struct selection_span span) {
    struct event_selection selection = {.from_ms = position_parse_time("--from", span.from),
                                        .to_ms = position_parse_time("--to", span.to)};
    if (number_or(selection.to_ms, INT64_MAX) < number_or(selection.from_ms, INT64_MIN))
        usage_error("--to must not be before --from");
    return selection;
}

/* Without repeats, since a second call would no longer find an event that the first dealt with. */
static struct list parse_ids(char **words, struct arena *arena) {
    struct slice *ids = ARENA_NEW(arena, struct slice, g_strv_length(words));
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t count = 0;
    for (; *words; words++) {
        if (!g_uuid_string_is_valid(*words))
            usage_error("'%s' is not an event id", *words);
        if (g_hash_table_add(seen, g_ascii_strdown(*words, -1)))
            ids[count++] = slice_from_string(*words);
    }
    return (struct list){count > 0, count, ids};
}

static int act(struct session *s, const struct operation *operation, struct event_selection request,
               int64_t *count) {
    struct list ids = request.event_ids;
    do {
        request.event_ids = ids;
        request.event_ids.count = MIN(ids.count, EVENT_IDS_MAX);
        struct selection_reply reply = {0};
        int r = session_call_once(s, operation, &request, &reply);
        if (r < 0)
            return r;
        *count += reply.count.value;
        request.next_token = reply.next_token;
        ids.items = (struct slice *)ids.items + request.event_ids.count;
        ids.count -= request.event_ids.count;
    } while (request.next_token.data || ids.count > 0);
    return 0;
}

static int act_and_report(struct session *s, const struct selection_command *command,
                          const struct event_selection *request) {
    struct selection_reply total = {.count = NUMBER(0)};
    int r = act(s, command->operation, *request, &total.count.value);
    int64_t count = total.count.value;
    if (r < 0 && count == 0)
        return r;
    if (s->json)
        report_print_value(command->operation->output, &total);
    else
        report_print_line("%s %" PRId64 " %s", command->done, count,
                          count == 1 ? "event" : "events");
    int64_t left = (int64_t)request->event_ids.count - count;
    if (r < 0)
        complain("stopped before the end of the selection");
    else if (left > 0 && command->why_left)
        return error_set(&s->error, EBUSY, "%" PRId64 " of the events stayed: %s", left,
                         command->why_left);
    return r;
}

int selection_run(const struct selection_command *command, int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *bus = NULL;
    bool all = false;
    struct selection_span span = {0};
    const struct option_row options[] = {
        SELECTION_SPAN_OPTIONS(span),
        OPTION_FLAG("all", &all, "All such events"),
        SUBSCRIBER_BUS_OPTION(bus),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {"SUBSCRIBER [EVENT_ID...]",
                                1,
                                SIZE_MAX,
                                command->summary,
                                command->takes_times ? options : options + SPAN_OPTION_COUNT,
                                command->examples};
    char **operands = options_parse(&usage, argc, argv);
    struct event_selection request = selection_of_span(span);
    request.event_ids = parse_ids(operands + 1, &s.arena);
    request.all = (struct number){all, all};
    if (request.event_ids.set + (span.from || span.to) + all != 1)
        usage_error("choose the events in one way: by their ids, %sor with --all",
                    command->takes_times ? "with --from and --to, " : "");
    int r = resource_open_recipient(&s, operands[0], bus, &request.arn);
    return session_status(&s, r < 0 ? r : act_and_report(&s, command, &request));
}
