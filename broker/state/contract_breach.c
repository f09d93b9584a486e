/* What an event breaks. Rejection, reports and traces all ask here, of the event's stored form. */
#include "broker/access/policy_reader.h"
#include "broker/json_schema/json_schema.h"
#include "broker/state/contract.h"
#include "protocol/json.h"

#define TYPO_EDITS_MAX 3
#define SEARCH_STEPS_MAX 100000
#define LABEL_BYTES_SHOWN 256

/* In rough nanoseconds. */
#define SEARCH_STEP_COST 10
#define PARSE_COST_PER_BYTE 3
#define COMPARISON_COST 10

/* The edits that turn one into the other, whatever their case, or `limit` + 1 if there are more. */
static unsigned count_edits(struct slice a, struct slice b, unsigned limit, size_t *work) {
    if (MAX(a.size, b.size) - MIN(a.size, b.size) > limit)
        return limit + 1;
    while (a.size > 0 && b.size > 0 && g_ascii_tolower(*a.data) == g_ascii_tolower(*b.data)) {
        slice_take(&a, 1);
        slice_take(&b, 1);
        ++*work;
    }
    ++*work;
    if (a.size == 0 || b.size == 0)
        return a.size + b.size;
    if (limit == 0)
        return 1;
    struct slice a_rest = slice_make(a.data + 1, a.size - 1);
    struct slice b_rest = slice_make(b.data + 1, b.size - 1);
    unsigned changed = count_edits(a_rest, b_rest, limit - 1, work);
    unsigned dropped = count_edits(a_rest, b, limit - 1, work);
    unsigned added = count_edits(a, b_rest, limit - 1, work);
    return 1 + MIN(changed, MIN(dropped, added));
}

/* NULL if none is near. The same type from quite another source is the last resort. */
static const struct binding *find_nearest(const struct contract *c, struct event_label label,
                                          int64_t *allowance) {
    const struct binding *nearest = NULL;
    unsigned least = TYPO_EDITS_MAX + 2;
    size_t work = 0;
    for (guint i = 0; i < c->bindings->len && least > 0 && work < SEARCH_STEPS_MAX; i++) {
        const struct binding *b = binding_of(c->bindings->pdata[i]);
        unsigned limit = MIN(least - 1, TYPO_EDITS_MAX);
        unsigned edits = count_edits(label.type, b->type, limit, &work);
        if (edits > limit)
            continue;
        edits += count_edits(label.source, b->source, TYPO_EDITS_MAX, &work);
        if (edits < least) {
            nearest = b;
            least = edits;
        }
    }
    *allowance -= (int64_t)work * SEARCH_STEP_COST;
    return nearest;
}

static void add_label(struct buffer *out, struct slice text) {
    buffer_add_byte(out, '`');
    text_add_printable(out, text_cut(text, LABEL_BYTES_SHOWN));
    buffer_add_byte(out, '`');
}

static void tell_unknown(struct buffer *out, const struct contract *c, struct event_label label,
                         int64_t *allowance) {
    buffer_add(out, label.type.size > 0 ? SLICE("The contract has no type ")
                                        : SLICE("The contract has no binding for events without "
                                                "a type"));
    if (label.type.size > 0)
        add_label(out, label.type);
    if (label.source.size > 0) {
        buffer_add(out, SLICE(" from "));
        add_label(out, label.source);
    }
    const struct binding *nearest = label.type.size > 0 ? find_nearest(c, label, allowance) : NULL;
    if (!nearest || nearest->type.size == 0)
        return;
    buffer_add(out, SLICE(": did you mean "));
    add_label(out, nearest->type);
    if (!slice_equal(nearest->source, label.source)) {
        buffer_add(out, SLICE(" from "));
        add_label(out, nearest->source);
    }
    buffer_add_byte(out, '?');
}

/* A key that some object has twice, or absent. yyjson lays all values out in one array. */
static struct slice find_repeated_key(yyjson_doc *doc, int64_t *allowance) {
    AUTO_BUFFER room = {0};
    yyjson_val *root = yyjson_doc_get_root(doc);
    for (yyjson_val *object = root; object < root + yyjson_doc_get_val_count(doc); object++) {
        size_t i, count = yyjson_obj_size(object);
        if (count < 2)
            continue;
        *allowance -= (int64_t)(count * g_bit_storage(count)) * COMPARISON_COST;
        if (*allowance < 0)
            break;
        struct slice *keys = (void *)buffer_reserve(&room, count * sizeof *keys);
        yyjson_val *key, *value;
        yyjson_obj_foreach(object, i, count, key, value) {
            keys[i] = json_string(key);
        }
        struct slice repeat =
            text_list_find_repeat(&(struct text_list){.items = keys, .count = count});
        if (repeat.data)
            return repeat;
    }
    return (struct slice){0};
}

/* Readers differ on which of its values counts, so no verdict would hold for them all. False if
 * `key` is absent. */
static bool tell_repeat(struct buffer *out, struct slice key) {
    if (!key.data)
        return false;
    buffer_add(out, SLICE("The key "));
    add_label(out, key);
    buffer_add(out, SLICE(" is repeated; the contract wants it once"));
    return true;
}

/* Apply must be quick, so a schema is compiled when it is first needed. NULL if this Trestle cannot
 * compile what another approved. */
static const struct json_schema *schema_of(struct resource *binding) {
    struct json_schema *schema = binding->schema, *first = NULL;
    struct error error;
    if (schema || json_schema_compile(binding_of(binding)->schema, &schema, &error) < 0 ||
        atomic_compare_exchange_strong(&binding->schema, &first, schema))
        return schema;
    json_schema_free(schema);
    return first;
}

/* Whether JSON has an envelope's members and no others, as an imported envelope has. With more, it
 * could show consumers what a check of its detail never saw. */
static bool is_shaped_as_envelope(yyjson_val *root) {
    static const char *const names[] = {"version", "id",     "detail-type", "source", "account",
                                        "time",    "region", "resources",   "detail"};
    bool is_same =
        yyjson_obj_size(root) == G_N_ELEMENTS(names) + !!yyjson_obj_get(root, "replay-name");
    for (size_t i = 0; is_same && i < G_N_ELEMENTS(names); i++)
        is_same = yyjson_obj_get(root, names[i]);
    return is_same;
}

/* The member that a DETAIL schema is for, or NULL for the whole payload. */
static const char *detail_name(const struct event *event, yyjson_val *root) {
    if (event->kind == EVENT_CLOUDEVENT)
        return "data";
    return event->source.data || is_shaped_as_envelope(root) ? "detail" : NULL;
}

/* `*doc` is the event's data if that is parsed already, and otherwise is set here. */
static void tell_bad_payload(struct buffer *out, struct resource *binding,
                             const struct event *event, const struct event_view *view,
                             yyjson_doc **doc, int64_t *allowance) {
    const struct json_schema *schema = schema_of(binding);
    bool is_whole = slice_is(binding_of(binding)->describes, "ENVELOPE");
    if (!*doc) {
        AUTO_BUFFER whole = {0};
        if (is_whole || event->kind == EVENT_BYTES)
            event_add_data(&whole, event, view);
        *doc = json_schema_read(whole.size > 0 ? buffer_slice(&whole) : event->data);
    }
    if (!schema || !*doc) {
        buffer_add(out, SLICE("The event cannot be checked against its schema"));
        return;
    }
    if (tell_repeat(out, find_repeated_key(*doc, allowance)) || *allowance < 0)
        return;
    yyjson_val *value = yyjson_doc_get_root(*doc);
    const char *name = is_whole ? NULL : detail_name(event, value);
    if (name && event->kind != EVENT_ENVELOPE)
        value = yyjson_obj_get(value, name);
    if (value)
        json_schema_check(schema, value, name, event->data.size, allowance, out);
    else
        buffer_printf(out, "%s is missing; the contract requires it", name);
}

/* A consumer may go by either of two types, so the event must satisfy what binds each. */
static struct resource *find_second_binding(const struct contract *c, const struct event *event,
                                            yyjson_val *root, struct event_label label) {
    struct slice type = event_label_second_type(event->kind, root);
    if (type.size == 0 || slice_equal(type, label.type))
        return NULL;
    return contract_find_binding(c, (struct event_label){label.source, type});
}

static bool is_exempt(const struct event *event, enum contract_mode mode) {
    const struct event_history *h = &event->history;
    if (h->replay_name.size > 0 && !h->keeps_id)
        return mode == CONTRACT_REJECT;
    return h->audience.size > 0;
}

bool contract_find_breach(const struct contract *c, const struct event *event,
                          const struct event_view *view, enum contract_mode mode,
                          int64_t *allowance, struct arena *arena, struct breach *ret) {
    if (!contract_reaches(c, mode) || is_exempt(event, mode))
        return false;
    int64_t plenty = INT64_MAX;
    int64_t *left = allowance ?: &plenty;
    *left -= (int64_t)event->data.size * PARSE_COST_PER_BYTE;
    if (*left < 0)
        return false;
    bool is_raw_json = !event->source.data && event->kind != EVENT_BYTES;
    yyjson_doc *doc = is_raw_json ? json_schema_read(event->data) : NULL;
    yyjson_val *root = yyjson_doc_get_root(doc);
    struct event_label label =
        doc ? event_label_of_json(event->kind, root) : event_label_of(event, arena);
    AUTO_BUFFER text = {0};
    bool is_ambiguous = tell_repeat(&text, event_label_find_repeat(root));
    struct resource *binding = is_ambiguous ? NULL : contract_find_binding(c, label);
    if (!is_ambiguous && !binding && c->record.unknown_types >= mode)
        tell_unknown(&text, c, label, left);
    struct resource *bindings[] = {binding, find_second_binding(c, event, root, label)};
    for (size_t i = 0; i < G_N_ELEMENTS(bindings) && text.size == 0 && *left >= 0; i++) {
        if (!bindings[i] || !binding_of(bindings[i])->schema.data || c->record.bad_payloads < mode)
            continue;
        if (allowance && !bindings[i]->schema)
            *allowance = -1; /* No loop has time to compile it. */
        else
            tell_bad_payload(&text, bindings[i], event, view, &doc, left);
        if (i > 0 && text.size > 0) {
            buffer_add(&text, SLICE(", for the event's other type, "));
            add_label(&text, binding_of(bindings[i])->type);
        }
    }
    if (text.size > 0)
        *ret = (struct breach){{arena_copy(arena, label.source), arena_copy(arena, label.type)},
                               arena_copy(arena, buffer_slice(&text))};
    yyjson_doc_free(doc);
    return text.size > 0;
}

void contract_init_ids(struct event_ids *ids) {
    event_ids_init(ids, slice_make((char[EVENT_ID_KEY_BYTES]){0}, EVENT_ID_KEY_BYTES));
}
