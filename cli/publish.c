#include "cli/commands.h"
#include "cli/json_line.h"
#include "cli/publishing.h"
#include "cli/resources.h"

/* What the options add to each event. */
struct labels {
    struct slice source; /* With one, an event is the Detail of an envelope. */
    struct slice detail_type;
    struct system_metadata fixed;
    struct slice group_field;
    struct slice id_field;
    size_t labelled_count;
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

static int take_field(yyjson_doc *doc, struct slice path, struct arena *arena, struct slice *ret,
                      struct error *error) {
    if (!path.data)
        return 0;
    yyjson_val *value = find_field(yyjson_doc_get_root(doc), path);
    if (!value)
        return error_set(error, EINVAL, "it has no field '%s'", path.data);
    *ret = arena_copy(
        arena, slice_make(yyjson_get_str(value) ?: yyjson_get_raw(value), yyjson_get_len(value)));
    if (!ret->data)
        return error_set(error, EINVAL, "its field '%s' is not a string or number", path.data);
    return 0;
}

static struct outgoing_event event_of(const struct labels *labels, struct slice data,
                                      struct system_metadata system) {
    if (labels->source.data) {
        system.set = system.group_id.data || system.deduplication_id.data;
        return (struct outgoing_event){
            true, .envelope = {true, labels->source, labels->detail_type, data, .system = system}};
    }
    system.set = true;
    system.content_type = SLICE("application/json");
    return (struct outgoing_event){.raw = {true, data, .system = system}};
}

#define ONE_ID_COMPLAINT                                                                           \
    "--deduplication-id is for one event, since a second would be dropped as its duplicate; use "  \
    "--deduplication-id-field or --deduplicate-content"

static int label_event(void *context, struct slice data, struct arena *arena,
                       struct outgoing_event *ret, struct error *error) {
    struct labels *labels = context;
    if (labels->labelled_count++ > 0 && labels->fixed.deduplication_id.data)
        return error_set(error, ECANCELED, ONE_ID_COMPLAINT);
    bool has_fields = labels->group_field.data || labels->id_field.data;
    g_autoptr(yyjson_doc) doc = has_fields ? json_line_parse(data) : NULL;
    struct system_metadata system = labels->fixed;
    int r = take_field(doc, labels->group_field, arena, &system.group_id, error)
                ?: take_field(doc, labels->id_field, arena, &system.deduplication_id, error);
    if (r == 0)
        *ret = event_of(labels, data, system);
    return r;
}

static bool deduplicates(const struct publisher *p, const struct labels *labels) {
    return p->deduplicate_content || labels->id_field.data || labels->fixed.deduplication_id.data;
}

static void check_classic_usage(const struct publisher *p, const struct labels *labels) {
    if (!labels->source.data)
        usage_error("a classic bus needs --source and --detail-type");
    if (labels->fixed.group_id.data || labels->group_field.data || deduplicates(p, labels))
        usage_error("a classic bus has no groups and no deduplication");
}

static void check_usage(const struct publisher *p, const struct labels *labels, char **events,
                        const char *file) {
    if (file && events[0])
        usage_error("give events as arguments or with --file, not both");
    if (!labels->source.data != !labels->detail_type.data)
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
    struct outgoing_event probe = event_of(labels, SLICE("{}"), labels->fixed);
    if (publisher_check(p, &probe, &error) < 0)
        usage_error("%s", error.text);
    for (; *events; events++) {
        if (g_str_equal(*events, "-") || (strchr(*events, '.') && !strchr(*events, '"') &&
                                          g_file_test(*events, G_FILE_TEST_IS_REGULAR)))
            usage_error("arguments are events; to publish a file, use --file %s", *events);
    }
}

int command_publish(int argc, char **argv) {
    AUTO_SESSION s = {0};
    struct labels labels = {0};
    struct publishing job = {.publisher.session = &s,
                             .doing = "Publishing",
                             .done = "Published",
                             .convert = label_event,
                             .context = &labels};
    struct publisher *p = &job.publisher;
    const char *file = NULL;
    const struct option_row options[] = {
        OPTION_STRING("file", &file, "PATH", "Read JSON Lines from a file", .letter = 'f'),
        OPTION_FLAG("allow-arrays", &job.input.allow_arrays,
                    "The first line may be an array, as one event"),
        OPTION_TEXT("source", &labels.source, "TEXT",
                    "Wrap events in an envelope with this source"),
        OPTION_TEXT("detail-type", &labels.detail_type, "TEXT", "The envelope's detail-type"),
        OPTION_TEXT("group", &labels.fixed.group_id, "ID", "The group of all the events"),
        OPTION_TEXT("group-field", &labels.group_field, "FIELD",
                    "Take each event's group from a field, such as customer.id"),
        OPTION_TEXT("deduplication-id", &labels.fixed.deduplication_id, "ID",
                    "The deduplication id of a single event"),
        OPTION_TEXT("deduplication-id-field", &labels.id_field, "FIELD",
                    "Take each event's deduplication id from a field"),
        OPTION_FLAG("deduplicate-content", &p->deduplicate_content,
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
              "trestle publish orders -f new.jsonl --group-field customer.id --deduplicate-content",
              "# In EventBridge's envelope",
              "producer | trestle publish orders --source shop --detail-type order.created")};
    char **operands = options_parse(&usage, argc, argv);
    check_usage(p, &labels, operands + 1, file);

    p->from_arguments = operands[1] != NULL;
    job.input.arguments = p->from_arguments ? operands + 1 : NULL;
    int r = publishing_open(&job, operands[0], file);
    if (r < 0)
        return session_status(&s, r);
    if (p->is_classic)
        check_classic_usage(p, &labels);
    return publishing_run(&job, deduplicates(p, &labels));
}
