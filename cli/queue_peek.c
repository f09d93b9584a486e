#include "base/text.h"
#include "cli/queue.h"
#include "cli/queues.h"
#include "cli/report.h"

#define PEEK_DEFAULT 10

/* Unlike a format's %s, this goes on past a NUL. */
static void print_line(const char *label, struct slice text) {
    AUTO_BUFFER printable = {0};
    text_add_printable(&printable, text);
    if (text.data)
        report_print_line("  %-11s%s", label, buffer_string(&printable));
}

static void print_attribute(const struct message_attribute *attribute) {
    AUTO_BUFFER text = {0};
    buffer_printf(&text, "%.*s (%.*s): ", SLICE_ARGS(attribute->name),
                  SLICE_ARGS(attribute->value.type));
    buffer_add(&text, attribute->value.text);
    text_add_base64(&text, attribute->value.bytes);
    print_line("Attribute", buffer_slice(&text));
}

static void print_text(const struct received_message *message) {
    const struct list *system = &message->system_attributes;
    struct slice receives =
        slice_or(queues_attribute(system, "ApproximateReceiveCount"), SLICE("0"));
    struct slice state = slice_or(queues_attribute(system, "State"), SLICE("RECEIVED"));
    report_print_line("%.*s  %.*s  %.*s %s", SLICE_ARGS(message->message_id), SLICE_ARGS(state),
                      SLICE_ARGS(receives), slice_is(receives, "1") ? "receive" : "receives");
    uint64_t sent_ms;
    if (text_parse_decimal(queues_attribute(system, "SentTimestamp"), &sent_ms)) {
        AUTO_BUFFER time = {0};
        text_add_time(&time, (int64_t)MIN(sent_ms, TIME_MS_MAX), TIME_SECONDS);
        print_line("Sent", buffer_slice(&time));
    }
    print_line("Group", queues_attribute(system, "MessageGroupId"));
    struct slice source = queues_attribute(system, "DeadLetterQueueSourceArn");
    if (source.data)
        print_line("Came from", queues_name_in(source));
    for (size_t i = 0; i < message->attributes.count; i++)
        print_attribute((struct message_attribute *)message->attributes.items + i);
    print_line("Handle", message->receipt_handle);
    print_line("Body", message->body);
}

void queue_print_messages(const struct list *messages, bool json) {
    for (size_t i = 0; i < messages->count; i++) {
        const struct received_message *message = (struct received_message *)messages->items + i;
        if (!json && i > 0)
            report_print_gap();
        if (json)
            report_print_value(operation_peek_messages.output->fields[0].shape->element, message);
        else
            print_text(message);
    }
    if (messages->count == 0 && !json)
        report_print_line("No messages");
}

static int peek(struct session *s, const struct receive_request *request) {
    struct receive_reply reply = {0};
    int r = session_call(s, &operation_peek_messages, request, &reply);
    if (r == 0)
        queue_print_messages(&reply.messages, s->json);
    return r;
}

int queue_peek(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct receive_request request = {.count_max = NUMBER(PEEK_DEFAULT)};
    const struct option_row options[] = {
        OPTION_NUMBER("limit", &request.count_max, 1, PEEK_MESSAGES_MAX, "N",
                      "Only the first N (" G_STRINGIFY(PEEK_DEFAULT) ")", .letter = 'n'),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "QUEUE",
        1,
        1,
        "Show a queue's oldest messages, also those delayed or in flight. It hides none\n"
        "of them, and counts as no receive.",
        options,
        WORDS("trestle queue peek jobs-dead -n 3")};
    struct queue_view queue = {0};
    int r = queues_open(&s, options_parse(&usage, argc, argv)[0], &queue);
    request.queue_url = queue.queue_url;
    return session_status(&s, r < 0 ? r : peek(&s, &request));
}
