/* Sending and receiving a queue's messages by hand. */
#include <stdio.h>

#include "base/text.h"
#include "cli/queue.h"
#include "cli/queues.h"
#include "cli/report.h"
#include "cli/text_file.h"

static struct list string_attributes(struct list pairs, struct arena *arena) {
    const struct pair *given = pairs.items;
    struct message_attribute *all = pairs.items =
        ARENA_NEW(arena, struct message_attribute, pairs.count);
    for (size_t i = 0; i < pairs.count; i++)
        all[i] = (struct message_attribute){given[i].key,
                                            {true, SLICE("String"), .text = given[i].value}};
    return pairs;
}

int queue_send(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct queue_entry message = {0};
    const char *path = NULL;
    const struct option_row options[] = {
        OPTION_STRING("file", &path, "FILE", "Send all of this file; - is standard input",
                      .letter = 'f'),
        OPTION_TEXT("group", &message.group_id, "ID", "Its group, which a FIFO queue needs"),
        OPTION_TEXT("deduplication-id", &message.deduplication_id, "ID",
                    "On a FIFO queue, what a repeat is known by"),
        OPTION_NUMBER("delay", &message.delay_s, 0, DELAY_SECONDS_MAX, "SECONDS",
                      "How long it is hidden at first"),
        OPTION_PAIRS("attribute", &message.attributes, "NAME=VALUE",
                     "A String attribute; may be repeated"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "QUEUE [BODY]",
        1,
        2,
        "Send one message: BODY, or else all of a file or of standard input.",
        options,
        WORDS("trestle queue send jobs '{\"order\": 1}'",
              "trestle queue send jobs.fifo --file job.json --group alice \\\n"
              "    --deduplication-id order-1")};
    char **operands = options_parse(&usage, argc, argv);
    if (path && operands[1])
        usage_error("--file and BODY exclude each other");
    message.body = slice_from_string(operands[1]);
    message.attributes = string_attributes(message.attributes, &s.arena);
    struct queue_view queue = {0};
    struct entry_result sent = {0};
    int r = queues_open(&s, operands[0], &queue);
    if (r == 0 && !operands[1])
        r = text_file_read(path ?: "-", MESSAGE_BYTES_MAX, &s.arena, &message.body, &s.error);
    if (r == 0 && !text_is_utf8(message.body))
        return complain("a message must be UTF-8 text; send binary data as base64");
    message.queue_url = queue.queue_url;
    r = r ?: session_call_once(&s, &operation_send_message, &message, &sent);
    if (r == 0 && s.json)
        report_print_value(operation_send_message.output, &sent);
    else if (r == 0)
        report_print_line("Sent message %.*s", SLICE_ARGS(sent.message_id));
    return session_status(&s, r);
}

int queue_receive(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct list all = LIST(&SLICE("All"), 1);
    struct receive_request request = {.system_attribute_names = all,
                                      .message_attribute_names = all};
    bool is_deleting = false;
    const struct option_row options[] = {
        OPTION_NUMBER("limit", &request.count_max, 1, QUEUE_BATCH_MAX, "N", "Up to N messages (1)",
                      .letter = 'n'),
        OPTION_NUMBER("wait-time", &request.wait_s, 0, WAIT_SECONDS_MAX, "SECONDS",
                      "How long to wait for a message (the queue's)"),
        OPTION_NUMBER("visibility-timeout", &request.visibility_s, 0, VISIBILITY_SECONDS_MAX,
                      "SECONDS", "How long they are hidden (the queue's)"),
        OPTION_FLAG("delete", &is_deleting, "Delete them once they are printed"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "QUEUE",
        1,
        1,
        "Receive messages, as a consumer does. They come back after the visibility timeout unless "
        "they are deleted, and each receive counts towards the dead-letter queue. To only look, "
        "use 'trestle queue peek'.",
        options,
        WORDS("trestle queue receive jobs --wait-time 20",
              "trestle queue receive jobs -n 10 --delete --json")};
    struct queue_view queue = {0};
    struct receive_reply reply = {0};
    int r = queues_open(&s, options_parse(&usage, argc, argv)[0], &queue);
    request.queue_url = queue.queue_url;
    r = r ?: session_call_once(&s, &operation_receive_message, &request, &reply);
    if (r == 0)
        queue_print_messages(&reply.messages, s.json);
    if (r == 0 && is_deleting && (fflush(stdout) != 0 || ferror(stdout)))
        return complain("the messages were not deleted, since they could not be printed");
    const struct received_message *messages = reply.messages.items;
    for (size_t i = 0; r == 0 && is_deleting && i < reply.messages.count; i++) {
        struct queue_entry deletion = {.queue_url = queue.queue_url,
                                       .receipt_handle = messages[i].receipt_handle};
        r = session_call(&s, &operation_delete_message, &deletion, NULL);
    }
    return session_status(&s, r);
}

/* With no `delay_s` it deletes the message. */
static int settle(struct session *s, char **operands, struct number delay_s) {
    struct queue_view queue = {0};
    int r = queues_open(s, operands[0], &queue);
    struct queue_entry request = {.queue_url = queue.queue_url,
                                  .receipt_handle = slice_from_string(operands[1]),
                                  .visibility_s = delay_s};
    const struct operation *operation =
        delay_s.set ? &operation_change_message_visibility : &operation_delete_message;
    if (!g_str_is_ascii(operands[1]))
        usage_error("HANDLE must be one that 'trestle queue receive' printed");
    r = r ?: session_call(s, operation, &request, NULL);
    if (r == 0 && s->json)
        report_print_value(operation->input, &request);
    else if (r == 0)
        report_print_line("%s the message", delay_s.set ? "Released" : "Deleted");
    return session_status(s, r);
}

int queue_delete_message(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"QUEUE HANDLE",
                                2,
                                2,
                                "Delete a message, by the handle that its last receive printed.",
                                options,
                                WORDS("trestle queue delete-message jobs \"$HANDLE\"")};
    return settle(&s, options_parse(&usage, argc, argv), (struct number){0});
}

int queue_release(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct number delay_s = NUMBER(0);
    const struct option_row options[] = {
        OPTION_NUMBER("delay", &delay_s, 0, VISIBILITY_SECONDS_MAX, "SECONDS",
                      "How long from now it stays hidden (0)"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {"QUEUE HANDLE",
                                2,
                                2,
                                "Give a message back, by the handle that its last receive printed.",
                                options,
                                WORDS("trestle queue release jobs \"$HANDLE\" --delay 60")};
    char **operands = options_parse(&usage, argc, argv);
    return settle(&s, operands, delay_s);
}
