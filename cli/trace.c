/* `trestle trace`: an event's stops as a tree, each copy under whatever made it. */
#include "broker/model/trace.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/json_line.h"
#include "cli/report.h"
#include "cli/session.h"

#define INDENT 4
#define STATE_CHARS 14

struct printing {
    const struct trace_reply *reply;
    struct arena *arena;
    bool is_printed[TRACE_STOPS_MAX];
};

/* DEAD_LETTERED becomes "dead lettered". */
static const char *in_words(struct printing *p, struct slice name) {
    char *text = (char *)arena_printf(p->arena, "%.*s", SLICE_ARGS(name)).data;
    for (char *c = text; *c; c++)
        *c = (char)(*c == '_' ? ' ' : g_ascii_tolower(*c));
    return text;
}

static void add_clause(struct buffer *out, const char *lead, struct slice text) {
    if (text.data)
        buffer_printf(out, "%s%.*s", lead, SLICE_ARGS(text));
}

static void add_time(struct buffer *out, const char *lead, struct number time_ms) {
    if (!time_ms.set)
        return;
    buffer_add(out, slice_from_string(lead));
    text_add_time(out, time_ms.value, TIME_MILLISECONDS);
}

static void add_count(struct buffer *out, struct number count, const char *noun) {
    if (count.value > 0)
        buffer_printf(out, ", %" PRId64 " %s%s", count.value, noun, count.value == 1 ? "" : "s");
}

/* Empties `text`, and prints nothing if it was. */
static void print_row(int indent, const char *label, struct buffer *text) {
    if (text->size > 0)
        report_print_line("%*s%-*s %s", indent, "", STATE_CHARS, label, buffer_string(text));
    text->size = 0;
}

static void print_payload(const struct trace_stop *stop, int indent) {
    AUTO_BUFFER text = {0};
    if (slice_is(stop->kind, "QUEUE")) {
        buffer_add(&text, stop->event);
        print_row(indent, "body", &text);
        return;
    }
    g_autoptr(yyjson_doc) event = json_line_parse(stop->event);
    yyjson_val *data = yyjson_obj_get(yyjson_doc_get_root(event), "Data");
    if (!data)
        return;
    json_line_write(data, &text);
    printf("%*s%-*s ", indent, "", STATE_CHARS, "data");
    report_print_json(buffer_slice(&text));
}

static void print_state(struct printing *p, const struct trace_stop *stop, int indent) {
    AUTO_BUFFER text = {0};
    const struct trace_nearest *nearest = &stop->nearest;
    if (nearest->text.data)
        buffer_add(&text, nearest->text);
    else if (nearest->set)
        buffer_printf(&text, "%.*s is not what %.*s wants", SLICE_ARGS(nearest->field),
                      SLICE_ARGS(nearest->name));
    else if (slice_is(stop->state, "UNMATCHED"))
        buffer_add(&text, SLICE("no subscriber, or rule with a target, took it"));
    add_clause(&text, "", stop->detail);
    add_count(&text, stop->receive_count, "receive");
    add_time(&text, ", at ", stop->state_ms);
    const char *rest = buffer_string(&text) + (text.size > 0 && text.data[0] == ',' ? 2 : 0);
    if (*rest)
        report_print_line("%*s%-*s %s", indent, "", STATE_CHARS, in_words(p, stop->state), rest);
    else if (!slice_is(stop->state, "MATCHED"))
        report_print_line("%*s%s", indent, "", in_words(p, stop->state));
}

static void print_fate(struct printing *p, const struct trace_fate *fate, int indent) {
    AUTO_BUFFER text = {0};
    buffer_add(&text, slice_from_string(in_words(p, fate->kind)));
    add_clause(&text, " ", fate->name);
    buffer_add(&text, fate->is_deleted.value ? SLICE(" (deleted)") : SLICE(""));
    if (!fate->next_stop.set && !slice_is(fate->state, "FILTERED_OUT") &&
        !slice_is(fate->state, "NOT_OFFERED"))
        add_clause(&text, " -> ", fate->target_arn);
    add_count(&text, fate->attempts, "attempt");
    add_time(&text, ", at ", fate->time_ms);
    print_row(indent, in_words(p, fate->state), &text);
    add_clause(&text, "behind ", fate->behind_event_id);
    add_clause(&text, text.size > 0 ? ": " : "", fate->detail);
    print_row(indent, "", &text);
    add_clause(&text, "", fate->error_code);
    add_clause(&text, text.size > 0 ? ": " : "", fate->error_message);
    print_row(indent, "", &text);
}

static void print_stop(struct printing *p, size_t index, int indent) {
    const struct trace_stop *stops = p->reply->stops.items;
    if (index >= MIN(p->reply->stops.count, TRACE_STOPS_MAX))
        return;
    const struct trace_stop *stop = &stops[index];
    bool is_asked = index > 0 && (int64_t)index == p->reply->asked_stop.value;
    report_print_line("%*s%s %.*s  %.*s%s", indent, "", in_words(p, stop->kind),
                      SLICE_ARGS(stop->name), SLICE_ARGS(stop->id),
                      p->is_printed[index] ? "  (see above)"
                      : is_asked           ? "  <- this one"
                                           : "");
    if (p->is_printed[index])
        return;
    p->is_printed[index] = true;
    int inner = indent + 2;
    AUTO_BUFFER text = {0};
    add_time(&text, "", stop->time_ms);
    if (!stop->previous_stop.set) {
        add_clause(&text, " by account ", stop->publisher.account);
        add_clause(&text, " with ", stop->publisher.access_key_id);
        add_clause(&text, " from ", stop->publisher.address);
    }
    print_row(inner, stop->previous_stop.set ? "arrived" : "published", &text);
    if (stop->event.data)
        print_payload(stop, inner);
    print_state(p, stop, inner);
    add_clause(&text, "", stop->violation);
    print_row(inner, "contract", &text);
    const struct trace_fate *fates = stop->fates.items;
    for (size_t i = 0; i < stop->fates.count; i++) {
        print_fate(p, &fates[i], inner);
        if (fates[i].next_stop.set)
            print_stop(p, (size_t)fates[i].next_stop.value, indent + INDENT);
    }
    if (stop->fates_left_out.value > 0)
        report_print_line("%*sand %" PRId64 " more; see --limit and --name", inner, "",
                          stop->fates_left_out.value);
    /* Copies whose maker is not shown. */
    for (size_t i = index + 1; i < MIN(p->reply->stops.count, TRACE_STOPS_MAX); i++) {
        if (!p->is_printed[i] && number_or(stops[i].previous_stop, -1) == (int64_t)index)
            print_stop(p, i, indent + INDENT);
    }
}

static int trace(struct session *s, const struct trace_request *request) {
    struct trace_reply reply = {0};
    int r = session_open(s) ?: session_call(s, &operation_trace_event, request, &reply);
    if (r < 0)
        return r;
    if (s->json) {
        report_print_value(operation_trace_event.output, &reply);
        return 0;
    }
    print_stop(&(struct printing){&reply, .arena = &s->arena}, 0, 0);
    if (reply.is_truncated.value)
        report_print_line("The trace was cut short. Trace the id of a copy to see more of it.");
    return 0;
}

int command_trace(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const char *name = NULL;
    struct trace_request request = {0};
    const struct option_row options[] = {
        OPTION_STRING("name", &name, "NAME", "Only this subscriber or rule"),
        OPTION_NUMBER("limit", &request.max_fates, 1, TRACE_FATES_MAX, "N",
                      "Show N fates on each bus, worst first (100)", .letter = 'n'),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "EVENT_ID",
        1,
        1,
        "Show what became of an event or a queue's message: who published it, what each\n"
        "subscriber and rule did with it, and where its copies went.",
        options,
        WORDS("trestle trace 5b1f0c7e-2a43-4d19-9c60-7e8a1f3b2d45",
              "# Publish an event, and follow it",
              "trestle trace \"$(trestle publish orders '{}' --json | jq -r .EventId)\"")};
    const char *id = options_parse(&usage, argc, argv)[0];
    if (!g_uuid_string_is_valid(id))
        usage_error("'%s' is not an event id; 'trestle read BUS --json' shows each as aws:EventId",
                    id);
    request.event_id = slice_from_string(id);
    request.name = slice_from_string(name);
    return session_status(&s, trace(&s, &request));
}
