#include "cli/queue.h"

#include <inttypes.h>

#include "cli/commands.h"
#include "cli/json_line.h"
#include "cli/queues.h"
#include "cli/resources.h"

#define RECEIVES_DEFAULT 10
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
/* clang-format on */

struct creation {
    struct slice name;
    bool is_fifo;
    struct number visibility_s;
    struct number delay_s;
    struct number retention_s;
    bool deduplicate_content;
    const char *dead_letter_queue;
    struct number receives_max;
    struct slice key;
};

static struct slice number_text(struct session *s, struct number number) {
    return number.set ? report_count(&s->arena, number.value) : (struct slice){0};
}

static struct slice flag_text(bool flag) {
    return slice_from_string(flag ? "true" : NULL);
}

static int choose_attributes(struct session *s, const struct creation *c, struct list *ret) {
    struct slice policy = {0};
    if (c->dead_letter_queue) {
        struct slice arn;
        int r = queues_find_arn(s, c->dead_letter_queue, &arn);
        if (r < 0)
            return r;
        policy = arena_printf(&s->arena,
                              "{\"deadLetterTargetArn\":\"%.*s\",\"maxReceiveCount\":%" PRId64 "}",
                              SLICE_ARGS(arn), number_or(c->receives_max, RECEIVES_DEFAULT));
    }
    const struct pair all[] = {
        {SLICE("FifoQueue"), flag_text(c->is_fifo)},
        {SLICE("ContentBasedDeduplication"), flag_text(c->deduplicate_content)},
        {SLICE("VisibilityTimeout"), number_text(s, c->visibility_s)},
        {SLICE("DelaySeconds"), number_text(s, c->delay_s)},
        {SLICE("MessageRetentionPeriod"), number_text(s, c->retention_s)},
        {SLICE("RedrivePolicy"), policy},
        {SLICE("KmsMasterKeyId"), c->key},
    };
    struct pair *given = ARENA_NEW(&s->arena, struct pair, G_N_ELEMENTS(all));
    *ret = LIST(given, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        if (all[i].value.data)
            given[ret->count++] = all[i];
    }
    return 0;
}

static int create(struct session *s, const struct creation *c) {
    struct queue_view request = {.name = c->name};
    struct queue_view queue = {0};
    /* CreateQueue's reply is the same whether or not the queue was there. */
    int r = session_call(s, &operation_get_queue_url, &request, NULL);
    bool existed = r == 0;
    if (r == 0 || r == -FAULT_NO_SUCH_QUEUE)
        r = choose_attributes(s, c, &request.attributes);
    if (r == 0)
        r = session_call(s, &operation_create_queue, &request, &queue);
    if (r == 0 && s->json)
        r = queues_describe(s, queue.queue_url, &queue);
    if (r < 0)
        return r;
    if (s->json)
        report_print_value(&described, &queue);
    else
        report_print_line("%s queue %.*s at %.*s", existed ? "There is already a" : "Created",
                          SLICE_ARGS(c->name), SLICE_ARGS(queue.queue_url));
    return 0;
}

static int command_create(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct creation c = {0};
    const struct option_row options[] = {
        OPTION_NUMBER("visibility-timeout", &c.visibility_s, 0, VISIBILITY_SECONDS_MAX, "SECONDS",
                      "How long a receive hides a message (30)"),
        OPTION_NUMBER("delay", &c.delay_s, 0, DELAY_SECONDS_MAX, "SECONDS",
                      "How long a new message is hidden (0)"),
        OPTION_NUMBER("retention", &c.retention_s, 60, 14 * DAY_MS / SECOND_MS, "SECONDS",
                      "How long a message is kept (345600, or 4 days)"),
        OPTION_FLAG("deduplicate-content", &c.deduplicate_content,
                    "On a FIFO queue, a message is a repeat if its body is"),
        OPTION_STRING("dead-letter-queue", &c.dead_letter_queue, "QUEUE",
                      "Where a message goes that is received too often"),
        OPTION_NUMBER("max-receives", &c.receives_max, 1, 1000, "N",
                      "How often it is received first (" G_STRINGIFY(RECEIVES_DEFAULT) ")"),
        KEY_OPTION(c.key),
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
    c.name = queues_check_name(name);
    c.is_fifo = g_str_has_suffix(name, ".fifo");
    if (g_str_has_prefix(name, "arn:") || strchr(name, '/'))
        usage_error("a new queue takes a name, not an ARN or URL");
    if (c.deduplicate_content && !c.is_fifo)
        usage_error("--deduplicate-content is for a FIFO queue, whose name ends in .fifo");
    if (c.receives_max.set && !c.dead_letter_queue)
        usage_error("--max-receives needs --dead-letter-queue");
    resource_check_key(c.key);
    int r = session_open(&s);
    return session_status(&s, r < 0 ? r : create(&s, &c));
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

static struct slice dead_letter_queue_of(const struct list *attributes, struct arena *arena) {
    g_autoptr(yyjson_doc) policy = json_line_parse(queues_attribute(attributes, "RedrivePolicy"));
    const char *arn =
        yyjson_get_str(yyjson_obj_get(yyjson_doc_get_root(policy), "deadLetterTargetArn"));
    return arn ? arena_copy(arena, queues_name_in(slice_from_string(arn))) : SLICE("-");
}

static void print_table(const struct list *queues, struct arena *arena) {
    AUTO_TABLE table = {0};
    REPORT_ROW(&table, SLICE("NAME"), SLICE("VISIBLE"), SLICE("IN FLIGHT"), SLICE("DELAYED"),
               SLICE("DEAD LETTERS TO"));
    for (size_t i = 0; i < queues->count; i++) {
        const struct queue_view *queue = (struct queue_view *)queues->items + i;
        const struct list *attributes = &queue->attributes;
        REPORT_ROW(&table, queue->name, queues_attribute(attributes, "ApproximateNumberOfMessages"),
                   queues_attribute(attributes, "ApproximateNumberOfMessagesNotVisible"),
                   queues_attribute(attributes, "ApproximateNumberOfMessagesDelayed"),
                   dead_letter_queue_of(attributes, arena));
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
static int destroy(const struct operation *operation, const char *done, const char *summary,
                   const char *const *examples, int argc, char **argv) {
    AUTO_SESSION s = {0};
    const struct option_row options[] = {SESSION_OPTIONS(s), {0}};
    const struct usage usage = {"QUEUE", 1, 1, summary, options, examples};
    struct queue_view queue = {0};
    int r = queues_open(&s, options_parse(&usage, argc, argv)[0], &queue);
    if (r == 0)
        r = session_call_once(&s, operation, &queue, NULL);
    if (r == 0 && s.json)
        report_print_value(operation->input, &queue);
    else if (r == 0)
        report_print_line("%s queue %.*s", done, SLICE_ARGS(queue.name));
    return session_status(&s, r);
}

static int command_purge(int argc, char **argv) {
    return destroy(&operation_purge_queue, "Purged",
                   "Delete all of a queue's messages, also those delayed or in flight.",
                   WORDS("trestle queue purge jobs"), argc, argv);
}

static int command_delete(int argc, char **argv) {
    return destroy(&operation_delete_queue, "Deleted", "Delete a queue, with all its messages.",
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
        {"peek", queue_peek, "Show a queue's oldest messages without receiving them"},
        {"redrive", queue_redrive, "Move the messages out of a dead-letter queue"},
        {"purge", command_purge, "Delete a queue's messages"},
        {"rotate-key", command_rotate_key, "Give a queue a new data key"},
        {"delete", command_delete, "Delete a queue and its messages"},
        {0},
    };
    return options_dispatch(commands, "A queue keeps messages until a consumer deletes them.", argc,
                            argv);
}
