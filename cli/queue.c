#include "cli/queue.h"

#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/queue_attributes.h"
#include "cli/queues.h"
#include "cli/resources.h"
#include "cli/tags.h"

#define LIST_PAGE_MAX 1000

struct queue_listing {
    bool set;
    struct list queues; /* struct queue_view */
};

/* clang-format off */
static const struct shape described = STRUCTURE_OF(struct queue_view,
    OPTIONAL(name, "QueueName", shape_string),
    OPTIONAL(queue_url, "QueueUrl", shape_string),
    OPTIONAL(attributes, "Attributes", shape_string_map));
static const struct shape described_list = LIST_OF(described);
static const struct shape listing = STRUCTURE_OF(struct queue_listing,
    OPTIONAL(queues, "Queues", described_list));
static const struct shape sources = STRUCTURE_OF(struct queue_view,
    OPTIONAL(queue_urls, "DeadLetterSourceQueues", shape_string_list));
/* clang-format on */

static int create(struct session *s, struct queue_view request, const struct queue_options *o) {
    struct queue_view queue = {0};
    /* CreateQueue's reply is the same whether or not the queue was there. */
    int r = session_call(s, &operation_get_queue_url, &request, NULL);
    bool existed = r == 0;
    if (r == 0 || r == -FAULT_NO_SUCH_QUEUE)
        r = queue_choose_attributes(s, o, &(struct list){0}, &request.attributes);
    if (r == 0)
        r = session_call(s, &operation_create_queue, &request, &queue);
    if (r == 0 && s->json)
        r = queues_describe(s, queue.queue_url, &queue);
    if (r < 0)
        return r;
    if (existed && request.tags.set)
        complain("its tags stay as they were; set them with 'trestle tag add'");
    if (s->json)
        report_print_value(&described, &queue);
    else
        report_print_line("%s queue %.*s at %.*s", existed ? "There is already a" : "Created",
                          SLICE_ARGS(request.name), SLICE_ARGS(queue.queue_url));
    return 0;
}

static int command_create(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct queue_view request = {0};
    struct queue_options o = {0};
    const struct option_row options[] = {
        QUEUE_OPTIONS(o),
        OPTION_PAIRS("tag", &request.tags, "KEY=VALUE", "Set a tag; may be repeated"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "NAME",
        1,
        1,
        "Create a queue. It is FIFO if NAME ends in .fifo.",
        options,
        WORDS("trestle queue create jobs-dead",
              "trestle queue create jobs --dead-letter-queue jobs-dead --max-receives 5")};
    const char *name = options_parse(&usage, argc, argv)[0];
    request.name = queues_check_name(name);
    o.makes_fifo = g_str_has_suffix(name, ".fifo");
    if (resource_is_arn(name) || strchr(name, '/'))
        usage_error("a new queue takes a name, not an ARN or URL");
    if (o.max_receives.set && !o.dead_letter_queue)
        usage_error("--max-receives needs --dead-letter-queue");
    queue_check_options(&o, request.name);
    return session_status(&s, session_open(&s) ?: create(&s, request, &o));
}

static int add_sources(struct session *s, const struct queue_view *queue, struct report *report) {
    struct queue_view reply = {0};
    int r = session_call(s, &operation_list_dead_letter_source_queues,
                         &(struct queue_view){.queue_url = queue->queue_url}, &reply);
    if (reply.queue_urls.count > 0)
        report_add(report, &sources, &reply);
    if (r == -FAULT_ACCESS_DENIED)
        complain("any queues whose dead letters it takes are left out, since this key may not list "
                 "them");
    return r == -FAULT_ACCESS_DENIED ? 0 : r;
}

static int show(struct session *s, const char *given) {
    AUTO_REPORT report = {0};
    struct queue_view queue = {0};
    int r = queues_find(s, given, &queue);
    if (r < 0)
        return r;
    report_add(&report, &described, &queue);
    r = add_sources(s, &queue, &report)
            ?: tags_add_to_report(s, queues_attribute(&queue.attributes, "QueueArn"), &report);
    if (r == 0)
        report_print(&report, s->json);
    return r;
}

static int command_describe(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"QUEUE", 1,
                                1,       "Show a queue's settings, counts and tags.",
                                options, WORDS("trestle queue describe jobs")};
    const char *given = options_parse(&usage, argc, argv)[0];
    return session_status(&s, session_open(&s) ?: show(&s, given));
}

static int command_update(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct queue_options o = {0};
    const struct option_row options[] = {QUEUE_OPTIONS(o), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {
        "QUEUE",
        1,
        1,
        "Change the given settings of a queue. An empty --dead-letter-queue removes that.",
        options,
        WORDS("trestle queue update jobs --visibility-timeout 300 --max-receives 3",
              "trestle queue update jobs.fifo --attribute ContentBasedDeduplication=false")};
    const char *given = options_parse(&usage, argc, argv)[0];
    queue_check_options(&o, queues_check_name(given));
    struct queue_view queue = {0};
    int r = session_open(&s) ?: queues_find(&s, given, &queue);
    struct queue_view change = {.queue_url = queue.queue_url};
    r = r ?: queue_choose_attributes(&s, &o, &queue.attributes, &change.attributes);
    if (r == 0 && change.attributes.count == 0)
        usage_error("name at least one setting to change");
    r = r ?: session_call(&s, &operation_set_queue_attributes, &change, NULL);
    if (r == 0 && !s.json)
        report_print_line("Updated queue %.*s", SLICE_ARGS(queue.name));
    return session_status(&s, r == 0 && s.json ? show(&s, given) : r);
}

/* Appends a `struct queue_view` for each queue, but for those deleted meanwhile. */
static int describe_all(struct session *s, struct buffer *queues) {
    struct queue_view request = {.max_results = NUMBER(LIST_PAGE_MAX)};
    do {
        struct queue_view page = {0};
        int r = session_call(s, &operation_list_queues, &request, &page);
        if (r < 0)
            return r;
        for (size_t i = 0; i < page.queue_urls.count; i++) {
            struct queue_view queue = {0};
            r = queues_describe(s, ((struct slice *)page.queue_urls.items)[i], &queue);
            if (r == 0)
                buffer_add(queues, slice_make(&queue, sizeof queue));
            else if (r != -FAULT_NO_SUCH_QUEUE)
                return r;
        }
        request.next_token = page.next_token;
    } while (request.next_token.data);
    return 0;
}

static void print_table(const struct list *queues, struct arena *arena) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("VISIBLE"), SLICE("IN FLIGHT"), SLICE("DELAYED"),
               SLICE("DEAD LETTERS TO"));
    for (size_t i = 0; i < queues->count; i++) {
        const struct queue_view *queue = (struct queue_view *)queues->items + i;
        const struct list *attributes = &queue->attributes;
        struct slice dead_letter_arn = queue_redrive_policy_of(attributes, arena).arn;
        REPORT_ROW(&table, queue->name, queues_attribute(attributes, "ApproximateNumberOfMessages"),
                   queues_attribute(attributes, "ApproximateNumberOfMessagesNotVisible"),
                   queues_attribute(attributes, "ApproximateNumberOfMessagesDelayed"),
                   queues_name_in(slice_or(dead_letter_arn, SLICE("-"))));
    }
    report_print_table(&table);
}

static int command_list(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {.summary = "List the queues, and count their messages.",
                                .options = options,
                                .examples = WORDS("trestle queue list")};
    options_parse(&usage, argc, argv);
    AUTO_BUFFER queues = {0};
    int r = session_open(&s);
    if (r == 0)
        r = describe_all(&s, &queues);
    struct queue_listing all = {.queues =
                                    LIST(queues.data, queues.size / sizeof(struct queue_view))};
    if (r == 0 && s.json)
        report_print_value(&listing, &all);
    else if (r == 0)
        print_table(&all.queues, &s.arena);
    return session_status(&s, r);
}

/* The call is not repeatable: a second try could take what was sent after the first. */
static int destroy(const struct operation *operation, const char *verb, const char *summary,
                   const char *const *examples, int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {CONSENT_OPTION(s), SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"QUEUE", 1, 1, summary, options, examples};
    struct queue_view queue = {0};
    int r = queues_open(&s, options_parse(&usage, argc, argv)[0], &queue);
    if (r == 0)
        r = consent_ask(&s, "%s queue %.*s, and lose all its messages", verb,
                        SLICE_ARGS(queue.name))
                ?: session_call_once(&s, operation, &queue, NULL);
    if (r == 0 && s.json)
        report_print_value(operation->input, &queue);
    else if (r == 0)
        report_print_line("%sd queue %.*s", verb, SLICE_ARGS(queue.name));
    return session_status(&s, r);
}

static int command_purge(int argc, char **argv) {
    return destroy(&operation_purge_queue, "Purge",
                   "Delete all of a queue's messages, also those delayed or in flight.",
                   WORDS("trestle queue purge jobs"), argc, argv);
}

static int command_delete(int argc, char **argv) {
    return destroy(&operation_delete_queue, "Delete", "Delete a queue, with all its messages.",
                   WORDS("trestle queue delete jobs"), argc, argv);
}

static int command_rotate_key(int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"QUEUE", 1,
                                1,       "Seal a queue's messages with a new data key from now on.",
                                options, WORDS("trestle queue rotate-key jobs")};
    const char *given = options_parse(&usage, argc, argv)[0];
    struct slice name = queues_check_name(given);
    struct slice arn = {0};
    int r = session_open(&s);
    if (r == 0)
        r = queues_find_arn(&s, given, &arn);
    return session_status(&s, r < 0 ? r : resource_rotate_key(&s, "queue", name, arn));
}

int command_queue(int argc, char **argv) {
    static const struct command commands[] = {
        {"create", command_create, "Create a queue"},
        {"list", command_list, "List the queues, and count their messages"},
        {"describe", command_describe, "Show a queue's settings, counts and tags"},
        {"update", command_update, "Change a queue's settings"},
        {"policy", queue_policy, "Show, set or delete a queue's policy"},
        {"send", queue_send, "Send a message"},
        {"receive", queue_receive, "Receive messages, as a consumer does"},
        {"delete-message", queue_delete_message, "Delete a message that was received"},
        {"release", queue_release, "Give back a message that was received"},
        {"peek", queue_peek, "Show a queue's oldest messages without receiving them"},
        {"redrive", queue_redrive, "Move the messages out of a dead-letter queue"},
        {"moves", queue_moves, "List a queue's last redrives, or cancel one"},
        {"purge", command_purge, "Delete a queue's messages"},
        {"rotate-key", command_rotate_key, "Give a queue a new data key"},
        {"delete", command_delete, "Delete a queue and its messages"},
        {0},
    };
    return options_dispatch(commands, "A queue keeps messages until a consumer deletes them.", argc,
                            argv);
}
