#include "cli/export_line.h"

#include <inttypes.h>

#include "base/iso_time.h"
#include "base/spelling.h"
#include "base/text.h"
#include "broker/event/event.h"
#include "cli/json_line.h"
#include "protocol/json.h"
#include "protocol/shape_decode.h"

struct line_system {
    bool set;
    struct system_metadata given;
    struct slice event_id;
    struct slice trace_header;
};

/* Data is not decoded, so that it keeps its bytes. */
struct line {
    bool set;
    struct number version;
    struct slice data_text;
    struct list metadata;
    struct line_system system;
};

struct envelope {
    bool set;
    struct envelope_entry entry;
    struct slice time;
};

/* clang-format off */
static const struct shape shape_system = STRUCTURE_OF(struct line_system,
    OPTIONAL(given.content_type, "ContentType", shape_string),
    OPTIONAL(given.group_id, "EventGroupId", shape_string),
    OPTIONAL(given.deduplication_id, "DeduplicationId", shape_string),
    OPTIONAL(event_id, "aws:EventId", shape_string),
    OPTIONAL(trace_header, "trestle:TraceHeader", shape_string));

static const struct shape shape_line = STRUCTURE_OF(struct line,
    OPTIONAL(version, "Version", shape_integer),
    OPTIONAL(data_text, "DataText", shape_string),
    OPTIONAL(metadata, "Metadata", shape_string_map),
    OPTIONAL(system, "SystemMetadata", shape_system));

static const struct shape shape_envelope = STRUCTURE_OF(struct envelope,
    OPTIONAL(entry.source, "source", shape_string),
    OPTIONAL(entry.detail_type, "detail-type", shape_string),
    OPTIONAL(entry.resources, "resources", shape_string_list),
    OPTIONAL(time, "time", shape_string));
/* clang-format on */

/* The value's text. Absent if there is no such member, or `json` is no object. */
static struct slice member_of(struct slice json, const char *wanted) {
    struct slice name, value;
    bool is_object = slice_starts_with(slice_trim(json), SLICE("{"));
    while (is_object && json_take_member(&json, &name, &value)) {
        if (slice_is(name, wanted))
            return value;
    }
    return (struct slice){0};
}

static void add_data(struct buffer *out, struct slice data, struct buffer *scratch) {
    if (slice_trim(data).size == data.size && !memchr(data.data, '\n', data.size) &&
        !memchr(data.data, '\r', data.size)) {
        buffer_add(out, data);
        return;
    }
    buffer_add(out, json_compact(data, scratch));
    buffer_add(out, SLICE(",\"DataText\":"));
    text_add_json_string(out, data);
}

static void add_system(struct buffer *out, struct slice system) {
    bool has_group = member_of(system, "trestle:GroupSequence").data;
    const char *separator = "";
    buffer_add_byte(out, '{');
    for (struct slice name, value; json_take_member(&system, &name, &value);) {
        if (slice_is(name, "aws:DeliveryType") || (!has_group && slice_is(name, "EventGroupId")))
            continue;
        buffer_add(out, slice_from_string(separator));
        buffer_add(out, slice_make(name.data - 1, value.data + value.size - name.data + 1));
        separator = ",";
    }
    buffer_add_byte(out, '}');
}

bool export_line_write(struct slice event, struct buffer *out) {
    AUTO_BUFFER scratch = {0};
    struct error ignored;
    if (json_check(event, &scratch, &ignored) == -EBADMSG || event.data[0] != '{')
        return false;
    buffer_add(out, SLICE("{\"Version\":" G_STRINGIFY(EXPORT_VERSION)));
    for (struct slice name, value; json_take_member(&event, &name, &value);) {
        buffer_add_byte(out, ',');
        buffer_add(out, slice_make(name.data - 1, value.data - name.data + 1));
        if (slice_is(name, "Data"))
            add_data(out, value, &scratch);
        else if (slice_is(name, "SystemMetadata") && value.data[0] == '{')
            add_system(out, value);
        else
            buffer_add(out, value);
    }
    buffer_add_byte(out, '}');
    return true;
}

/* A misspelt member would be lost without a word. Those with a colon are a broker's notes. */
static int check_name(const struct shape *shape, struct slice name, struct error *error) {
    if (shape_find_field(shape, name) ||
        (shape == &shape_system && memchr(name.data, ':', name.size)))
        return 0;
    struct spelling spelling = {.given = name};
    for (const struct field *f = shape->fields; f->shape; f++)
        spelling_consider(&spelling, f->name);
    name = text_cut(name, 64);
    if (spelling.nearest.data)
        return error_set(error, EINVAL, "unknown member '%.*s'; did you mean '%s'?",
                         SLICE_ARGS(name), spelling.nearest.data);
    return error_set(error, EINVAL, "unknown member '%.*s'", SLICE_ARGS(name));
}

/* Checks the members' names, and finds Data. */
static int survey(struct slice text, struct slice *ret_data, struct error *error) {
    struct slice name, value;
    struct slice system = SLICE("");
    int r = 0;
    while (json_take_member(&text, &name, &value)) {
        if (slice_is(name, "Data") && ret_data->data)
            return error_set(error, EINVAL, "Data must be given only once");
        if (slice_is(name, "Data"))
            *ret_data = slice_trim(value);
        else if (slice_is(name, "SystemMetadata"))
            system = slice_trim(value).data[0] == '{' ? value : system;
        else
            r = r ?: check_name(&shape_line, name, error);
    }
    while (r == 0 && json_take_member(&system, &name, &value))
        r = check_name(&shape_system, name, error);
    return r;
}

static int decode(struct slice text, struct arena *arena, struct line *ret, struct slice *ret_data,
                  struct error *error) {
    int r = 0;
    if (text.data[0] == '{') {
        r = shape_from_aws_json(&shape_line, text, arena, ret, error);
        if (number_or(ret->version, EXPORT_VERSION) != EXPORT_VERSION)
            return error_set(error, ECANCELED,
                             "it has Version %" PRId64 ", and this trestle reads only %d; import "
                             "it with the release that exported it",
                             ret->version.value, EXPORT_VERSION);
        if (r < 0)
            return r;
        r = survey(text, ret_data, error);
    }
    if (!ret_data->data)
        return error_set(error, EINVAL,
                         "it has no Data, so it is not from 'trestle export'; for plain events, "
                         "use 'trestle publish'");
    return r;
}

/* Once Data has been edited, DataText is out of date. */
static struct slice exact_data(struct slice data, struct slice text) {
    AUTO_BUFFER one = {0};
    AUTO_BUFFER other = {0};
    bool is_same = text.data && json_is_valid(text) &&
                   slice_equal(json_compact(data, &one), json_compact(text, &other));
    return is_same ? text : data;
}

static int read_bytes(struct slice data, struct arena *arena, struct slice *ret,
                      struct error *error) {
    g_autoptr(yyjson_doc) doc = json_line_parse(data);
    return decoder_read_base64(&(struct decoder){arena, error}, SLICE("Binary Data"),
                               json_string(yyjson_doc_get_root(doc)), ret);
}

/* False if the data is not an envelope that PutEvents can make again. */
static bool read_envelope(struct slice data, struct arena *arena, struct envelope_entry *ret) {
    struct envelope e = {0};
    struct error ignored;
    e.entry.detail = member_of(data, "detail");
    e.entry.set = e.entry.time_ms.set = true;
    bool is_whole = e.entry.detail.data &&
                    shape_from_aws_json(&shape_envelope, data, arena, &e, &ignored) == 0 &&
                    e.entry.source.data && e.entry.detail_type.data && e.time.data &&
                    iso_time_parse(e.time, &e.entry.time_ms.value);
    if (is_whole)
        *ret = e.entry;
    return is_whole;
}

static int make_classic(const struct raw_entry *raw, struct arena *arena,
                        struct outgoing_event *ret, struct error *error) {
    ret->is_envelope = read_envelope(raw->data, arena, &ret->envelope);
    if (!ret->is_envelope || raw->metadata.count > 0 || raw->system.group_id.data)
        return error_set(error, EINVAL,
                         "a classic bus takes only envelopes, with no group or Metadata");
    return 0;
}

/* PutEvents takes no Metadata and no source of AWS's, so then the envelope stays as plain JSON. */
static bool make_envelope(const struct raw_entry *raw, struct arena *arena,
                          struct outgoing_event *ret) {
    if (raw->metadata.count > 0 || !read_envelope(raw->data, arena, &ret->envelope) ||
        slice_starts_with(ret->envelope.source, SLICE("aws.")))
        return false;
    ret->is_envelope = true;
    ret->envelope.system = raw->system;
    return true;
}

/* The publisher's own id will not do: beyond the window, a bus can hold two events that have it. */
static int choose_id(const struct line_system *system, struct slice *ret, struct error *error) {
    *ret = slice_or(system->event_id, system->given.deduplication_id);
    if (!ret->data)
        return error_set(error, EINVAL,
                         "its SystemMetadata has no aws:EventId or DeduplicationId, by which to "
                         "know a repeat; add one, or use --allow-repeats");
    return 0;
}

static int make_v2(struct raw_entry raw, struct slice type, struct arena *arena,
                   struct outgoing_event *ret, struct error *error) {
    bool is_envelope = slice_equal(type, event_content_type(EVENT_ENVELOPE));
    if (is_envelope && make_envelope(&raw, arena, ret))
        return 0;
    /* Avro and Protobuf were decoded when they were first published. */
    bool becomes_json =
        is_envelope || slice_is(type, CONTENT_TYPE_AVRO) || slice_is(type, CONTENT_TYPE_PROTOBUF);
    enum event_kind kind = EVENT_JSON;
    if (!becomes_json && !event_kind_of(type, &kind))
        return error_set(error, EINVAL, "unknown ContentType '%.*s'",
                         SLICE_ARGS(text_cut(type, 64)));
    raw.system.content_type = event_content_type(kind);
    *ret = (struct outgoing_event){.raw = raw, .losses = becomes_json << LOSS_CONTENT_TYPE};
    return kind == EVENT_BYTES ? read_bytes(raw.data, arena, &ret->raw.data, error) : 0;
}

int export_line_read(struct slice text, struct export_destination to, struct arena *arena,
                     struct outgoing_event *ret, struct error *error) {
    struct line line = {0};
    struct slice data = {0};
    int r = decode(text, arena, &line, &data, error);
    if (r < 0)
        return r;
    struct raw_entry raw = {true, exact_data(data, line.data_text), line.metadata,
                            .system = {true, .group_id = line.system.given.group_id}};
    r = to.deduplicates ? choose_id(&line.system, &raw.system.deduplication_id, error) : 0;
    if (r < 0)
        return r;
    struct slice type = slice_or(line.system.given.content_type, event_content_type(EVENT_JSON));
    *ret = (struct outgoing_event){0};
    r = to.is_classic ? make_classic(&raw, arena, ret, error)
                      : make_v2(raw, type, arena, ret, error);
    if (r < 0)
        return r;
    if (ret->is_envelope && member_of(data, "replay-name").data)
        ret->losses |= 1U << LOSS_REPLAY_NAME;
    if (to.is_classic)
        ret->trace_header = line.system.trace_header;
    else if (line.system.trace_header.data)
        ret->losses |= 1U << LOSS_TRACE_HEADER;
    return 0;
}
