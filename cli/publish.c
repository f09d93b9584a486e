#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/event_input.h"
#include "cli/interrupt.h"
#include "cli/json_line.h"
#include "cli/publisher.h"
#include "cli/resources.h"

/* Where events get their group and deduplication id. */
struct labels {
    struct system_metadata fixed;
    struct slice group_field;
    struct slice id_field;
};

/* `path` is names joined by dots. A name may hold dots itself, so the whole rest is tried first. */
static yyjson_val *find_field(yyjson_val *value, struct slice path) {
    while (value && path.data) {
        yyjson_val *whole = yyjson_obj_getn(value, path.data, path.size);
        if (whole)
            return whole;
        struct slice name = slice_split(&path, '.');
        value = yyjson_obj_getn(value, name.data, name.size);
    }
    return NULL;
}

static int take_field(yyjson_doc *doc, struct slice path, struct slice *ret, struct error *error) {
    if (!path.data)
        return 0;
    yyjson_val *value = find_field(yyjson_doc_get_root(doc), path);
    if (!value)
        return error_set(error, EINVAL, "it has no field '%s'", path.data);
    *ret = slice_make(yyjson_get_str(value) ?: yyjson_get_raw(value), yyjson_get_len(value));
    if (!ret->data)
        return error_set(error, EINVAL, "its field '%s' is not a string or number", path.data);
    return 0;
}

static int add_event(struct publisher *p, const struct labels *labels, size_t number,
                     struct slice data) {
    bool has_fields = labels->group_field.data || labels->id_field.data;
    g_autoptr(yyjson_doc) doc = has_fields ? json_line_parse(data) : NULL;
    struct system_metadata system = labels->fixed;
    struct error error;
    if (take_field(doc, labels->group_field, &system.group_id, &error) < 0 ||
        take_field(doc, labels->id_field, &system.deduplication_id, &error) < 0 ||
        publisher_check(p, data, system, &error) < 0)
        return publisher_reject(p, number, error.text);
    return publisher_add(p, number, data, system);
}

#define ONE_ID_COMPLAINT                                                                           \
    "--deduplication-id is for one event, since a second would be dropped as its duplicate; use "  \
    "--deduplication-id-field or --deduplicate-content"

/* Returns whether it got to the end of the input. It has reported whatever stopped it. */
static bool publish_all(struct publisher *p, const struct labels *labels, struct event_input *in) {
    size_t events = 0;
    int r = 0;
    while (r == 0 && !interrupt_requested()) {
        struct slice data = {0};
        struct error error;
        enum input_result result = event_input_next(in, &data, &error);
        if (result == INPUT_EVENT && events++ > 0 && labels->fixed.deduplication_id.data) {
            error_format(&error, EINVAL, ONE_ID_COMPLAINT);
            result = INPUT_UNUSABLE;
        }
        switch (result) {
        case INPUT_EVENT:
            r = add_event(p, labels, in->number, data);
            break;
        case INPUT_BAD:
            r = publisher_reject(p, in->number, error.text);
            break;
        case INPUT_IDLE:
            r = publisher_flush(p);
            if (r == 0)
                interrupt_wait(in->fd, -1);
            break;
        case INPUT_UNUSABLE:
            if (publisher_reject(p, in->number, error.text) == 0 && publisher_flush(p) == 0)
                publisher_report_stop(p, in->number);
            return false;
        case INPUT_END:
            return publisher_flush(p) == 0;
        }
    }
    if (r == 0 && publisher_flush(p) == 0)
        publisher_report_stop(p, event_input_next_number(in));
    return false;
}

static void print_summary(const struct publisher *p) {
    AUTO_BUFFER rest = {0};
    if (p->duplicates)
        buffer_printf(&rest, "; %zu already there", p->duplicates);
    if (p->failed)
        buffer_printf(&rest, "; %zu failed", p->failed);
    if (p->unknown)
        buffer_printf(&rest, "; %zu in doubt", p->unknown);
    report_print_line("Published %zu event%s to %.*s%s", p->published, p->published == 1 ? "" : "s",
                      SLICE_ARGS(resource_name(p->bus_arn)), buffer_string(&rest));
}

/* Half of the window is left as a margin for the time that the last try takes to arrive. Only a
 * bus's owner can see the window, so others never send a batch twice. */
static int learn_window(struct publisher *p) {
    struct bus_settings settings = {0};
    int r = session_call(p->session, &operation_describe_bus_settings,
                         &(struct arn_request){.arn = p->bus_arn}, &settings);
    p->repeatable_ms = settings.deduplication_window_s.value * SECOND_MS / 2;
    return r == -FAULT_ACCESS_DENIED ? 0 : r;
}

static bool deduplicates(const struct publisher *p, const struct labels *labels) {
    return p->deduplicate_content || labels->id_field.data || labels->fixed.deduplication_id.data;
}

static void check_classic_usage(const struct publisher *p, const struct labels *labels) {
    if (!p->source.data)
        usage_error("a classic bus needs --source and --detail-type");
    if (labels->fixed.group_id.data || labels->group_field.data || deduplicates(p, labels))
        usage_error("a classic bus has no groups and no deduplication");
}

static int publish(struct publisher *p, const char *bus, const struct labels *labels,
                   struct event_input *in) {
    struct session *s = p->session;
    int r = resource_open_any_bus(s, bus, &p->bus_arn);
    p->is_classic = r == 0 && resource_is_classic_bus(p->bus_arn);
    if (p->is_classic)
        check_classic_usage(p, labels);
    if (r == 0 && deduplicates(p, labels))
        r = learn_window(p);
    if (r < 0)
        return session_status(s, r);

    if (!in->arguments && isatty(in->fd))
        complain("type one JSON event to a line, and Ctrl-D to end");
    /* Neither Ctrl-C nor a closed output may leave it unsaid how far the input got. */
    interrupt_catch();
    (void)signal(SIGPIPE, SIG_IGN);
    bool finished = publish_all(p, labels, in);
    event_input_free(in);
    if (!s->json)
        print_summary(p);
    return finished && p->failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void check_usage(const struct publisher *p, const struct labels *labels, char **events,
                        const char *file) {
    if (file && events[0])
        usage_error("give events as arguments or with --file, not both");
    if (!p->source.data != !p->detail_type.data)
        usage_error("--source and --detail-type go together");
    if (labels->fixed.group_id.data && labels->group_field.data)
        usage_error("--group and --group-field exclude each other");
    if (!!labels->fixed.deduplication_id.data + !!labels->id_field.data + p->deduplicate_content >
        1)
        usage_error("--deduplication-id, --deduplication-id-field and --deduplicate-content "
                    "exclude each other");
    if (labels->fixed.deduplication_id.data && events[0] && events[1])
        usage_error(ONE_ID_COMPLAINT);
    struct error error;
    if (publisher_check(p, SLICE("{}"), labels->fixed, &error) < 0)
        usage_error("%s", error.text);
    for (; *events; events++) {
        if (g_str_equal(*events, "-") || (strchr(*events, '.') && !strchr(*events, '"') &&
                                          g_file_test(*events, G_FILE_TEST_IS_REGULAR)))
            usage_error("arguments are events; to publish a file, use --file %s", *events);
    }
}

int command_publish(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct publisher p = {.session = &s};
    struct labels labels = {0};
    struct event_input in = {.fd = STDIN_FILENO};
    const char *file = NULL;
    const struct option_row options[] = {
        OPTION_STRING("file", &file, "PATH", "Read JSON Lines from a file", .letter = 'f'),
        OPTION_FLAG("allow-arrays", &in.allow_arrays,
                    "The first line may be an array, as one event"),
        OPTION_TEXT("source", &p.source, "TEXT", "Wrap events in an envelope with this source"),
        OPTION_TEXT("detail-type", &p.detail_type, "TEXT", "The envelope's detail-type"),
        OPTION_TEXT("group", &labels.fixed.group_id, "ID", "The group of all the events"),
        OPTION_TEXT("group-field", &labels.group_field, "FIELD",
                    "Take each event's group from a field, such as customer.id"),
        OPTION_TEXT("deduplication-id", &labels.fixed.deduplication_id, "ID",
                    "The deduplication id of a single event"),
        OPTION_TEXT("deduplication-id-field", &labels.id_field, "FIELD",
                    "Take each event's deduplication id from a field"),
        OPTION_FLAG("deduplicate-content", &p.deduplicate_content,
                    "Drop an event whose bytes repeat a recent one's"),
        SESSION_OPTIONS(s),
        {0},
    };
    const struct usage usage = {
        "BUS [JSON...]",
        1,
        SIZE_MAX,
        "Publish events, in order: the arguments, or else the lines of --file or standard input.\n"
        "With --json, print each event's result as a line.",
        options,
        WORDS("trestle publish orders '{\"order\": 1}' --group alice",
              "# Keep each customer's events in order, and drop repeats",
              "trestle publish orders --file orders.jsonl \\\n"
              "    --group-field customer.id --deduplication-id-field order",
              "# In EventBridge's envelope",
              "producer | trestle publish orders --source shop --detail-type order.created")};
    char **operands = options_parse(&usage, argc, argv);
    check_usage(&p, &labels, operands + 1, file);

    p.from_arguments = operands[1] != NULL;
    in.arguments = p.from_arguments ? operands + 1 : NULL;
    if (file && !g_str_equal(file, "-"))
        in.fd = open(file, O_RDONLY | O_CLOEXEC);
    if (in.fd < 0)
        return complain("cannot open %s: %s", file, g_strerror(errno));
    return publish(&p, operands[0], &labels, &in);
}
