#include "broker/queue/message_view.h"

#include <sodium.h>

#include "broker/event/event.h"

#define SYSTEM_ATTRIBUTES_MAX 10

struct handle {
    uint64_t queue;
    uint64_t id;
    uint64_t receipt;
    uint8_t seal[crypto_shorthash_BYTES];
};

static bool is_named(const struct list *names, struct slice name) {
    const struct slice *items = names->items;
    for (size_t i = 0; i < names->count; i++) {
        struct slice wanted = items[i];
        bool is_prefix =
            wanted.size >= 2 && slice_is(slice_make(wanted.data + wanted.size - 2, 2), ".*");
        if (slice_is(wanted, "All") || slice_is(wanted, "*") ||
            (is_prefix ? slice_starts_with(name, slice_make(wanted.data, wanted.size - 2))
                       : slice_equal(name, wanted)))
            return true;
    }
    return false;
}

struct describing {
    struct arena *arena;
    const struct receive_request *request;
    struct list *pairs;
};

static bool wants(const struct describing *d, const char *name) {
    return is_named(&d->request->attribute_names, slice_from_string(name)) ||
           is_named(&d->request->system_attribute_names, slice_from_string(name));
}

static void add_text(const struct describing *d, const char *name, struct slice value) {
    if (value.size > 0 && wants(d, name))
        ((struct pair *)d->pairs->items)[d->pairs->count++] =
            (struct pair){slice_from_string(name), arena_copy(d->arena, value)};
}

static void add_number(const struct describing *d, const char *name, uint64_t value) {
    char digits[SEQUENCE_NUMBER_CHARS];
    text_write_digits(digits, sizeof digits, value);
    struct slice text = slice_make(digits, sizeof digits);
    while (text.size > 1 && text.data[0] == '0')
        slice_take(&text, 1);
    add_text(d, name, text);
}

static void add_system_attributes(const struct message_viewer *v, const struct describing *d,
                                  const struct message *m, const struct taken *taken) {
    *d->pairs = LIST(ARENA_NEW(d->arena, struct pair, SYSTEM_ATTRIBUTES_MAX), 0);
    int64_t first_received_ms = m->first_received_ms ?: taken->first_received_ms;
    add_text(d, "SenderId", publisher_account(m->publisher));
    add_number(d, "SentTimestamp", m->sent_ms);
    if (first_received_ms)
        add_number(d, "ApproximateFirstReceiveTimestamp", first_received_ms);
    add_number(d, "ApproximateReceiveCount", m->receive_count + taken->receive_count);
    add_text(d, TRACE_HEADER_NAME, m->trace_header);
    add_text(d, "DeadLetterQueueSourceArn", m->source_arn);
    add_text(d, "MessageGroupId", m->group_id);
    add_text(d, "MessageDeduplicationId", m->deduplication_id);
    if (v->queue->record.queue.settings.is_fifo.value)
        add_number(d, "SequenceNumber", SEQUENCE_NUMBER_BASE + m->id);
    d->pairs->set = d->pairs->count > 0;
}

static void add_attributes(const struct message_viewer *v, const struct list *names,
                           struct slice stored, struct received_message *view) {
    struct message_attribute *items =
        ARENA_NEW(v->arena, struct message_attribute, MESSAGE_ATTRIBUTES_MAX);
    struct buffer *shown = v->scratch;
    shown->size = 0;
    size_t count = 0;
    for (struct slice rest = arena_copy(v->arena, stored); rest.size > 0;) {
        struct slice one = attribute_take(&rest, &items[count]);
        if (is_named(names, items[count].name)) {
            buffer_add(shown, one);
            count++;
        }
    }
    view->attributes = (struct list){count > 0, count, items};
    view->attributes_md5 = attributes_md5_text(buffer_slice(shown), v->arena);
}

struct received_message message_view(const struct message_viewer *v, const struct message *m,
                                     const struct taken *taken) {
    struct slice all = SLICE("All");
    struct receive_request everything = {.attribute_names = LIST(&all, 1),
                                         .message_attribute_names = LIST(&all, 1)};
    const struct receive_request *request = v->request ?: &everything;
    struct received_message view = {
        .set = true,
        .message_id = event_id_text(v->ids, m->origin_queue, m->origin_id, v->arena),
        .body_md5 = md5_text(m->body_md5, v->arena),
        .body = arena_copy(v->arena, m->body),
    };
    if (request->attribute_names.count + request->system_attribute_names.count > 0)
        add_system_attributes(v, &(struct describing){v->arena, request, &view.system_attributes},
                              m, taken);
    if (request->message_attribute_names.count > 0 && m->attributes.size > 0)
        add_attributes(v, &request->message_attribute_names, m->attributes, &view);
    return view;
}

/* A handle for a message that a restore lost must not delete the one that now has its id. */
static struct handle seal_handle(struct slice hash_key, const struct event_ids *ids, uint64_t queue,
                                 struct claim claim) {
    struct handle handle = {
        queue ^ event_ids_mask(ids, queue, claim.id), claim.id, claim.receipt, {0}};
    crypto_shorthash(handle.seal, (const uint8_t *)&handle, offsetof(struct handle, seal),
                     (const uint8_t *)hash_key.data);
    return handle;
}

struct slice receipt_handle_text(struct slice hash_key, const struct event_ids *ids, uint64_t queue,
                                 struct claim claim, struct arena *arena) {
    struct handle handle = seal_handle(hash_key, ids, queue, claim);
    char *text = arena_alloc(arena, 2 * sizeof handle);
    text_write_hex(text, slice_make(&handle, sizeof handle));
    return slice_make(text, 2 * sizeof handle);
}

bool receipt_handle_parse(struct slice hash_key, const struct event_ids *ids, uint64_t queue,
                          struct slice text, struct claim *ret) {
    struct handle given = {0};
    bool is_hex = text.size == 2 * sizeof given && text_parse_hex(text, (uint8_t *)&given);
    *ret = (struct claim){given.id, given.receipt, 0};
    struct handle sealed = seal_handle(hash_key, ids, queue, *ret);
    return is_hex && memcmp(&given, &sealed, sizeof given) == 0;
}
