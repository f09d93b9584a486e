#include "tests/sim/world/messages.h"

#include <inttypes.h>

#include "base/text.h"
#include "tests/sim/machine/record.h"
#include "tests/sim/world/caller.h"
#include "tests/sim/world/fleet.h"
#include "tests/sim/world/plan.h"

#define TEXT(literal)                                                                              \
    { .data = (literal), .size = sizeof(literal) - 1 }
#define NAMES(name)                                                                                \
    {                                                                                              \
        name, TEXT("http://queues.invalid/" ROOT_ACCOUNT "/" name),                                \
            TEXT("arn:aws:sqs:" REGION ":" ROOT_ACCOUNT ":" name)                                  \
    }

const struct queue_names queues[QUEUE_COUNT] = {
    NAMES("plain"),   NAMES("ordered.fifo"), NAMES("dead"),    NAMES("moved"),
    NAMES("letters"), NAMES("events.fifo"),  NAMES("passing"),
};

GPtrArray *messages;
static GPtrArray *by_offset;

void messages_init(void) {
    messages = g_ptr_array_new();
    by_offset = g_ptr_array_new();
}

struct sent_message *message_add(enum queue_role queue, int group, size_t padding_bytes) {
    struct sent_message *m = g_new(struct sent_message, 1);
    *m = (struct sent_message){.number = messages->len,
                               .queue = queue,
                               .group = group,
                               .padding_bytes = padding_bytes,
                               .deleted_us = NEVER_US};
    g_ptr_array_add(messages, m);
    return m;
}

struct slice message_body(const struct sent_message *m, struct arena *arena) {
    AUTO_BUFFER body = {0};
    ledger_write_payload(
        &(struct sent_event){.number = m->number, .padding_bytes = m->padding_bytes}, &body);
    return arena_copy(arena, buffer_slice(&body));
}

struct sent_message *message_of_event(uint64_t offset) {
    if (offset >= by_offset->len)
        g_ptr_array_set_size(by_offset, (int)offset + 1);
    if (!by_offset->pdata[offset])
        by_offset->pdata[offset] =
            message_add(QUEUE_EVENTS, ledger_at(BUS_MAIN, offset)->sent->group, 0);
    return by_offset->pdata[offset];
}

static void check_not_refused(const struct sent_message *m) {
    REQUIRE(!m->is_refused || !(m->id || m->moved_id),
            "message %zu was refused with nothing stored, yet is stored", m->number);
}

void message_refuse(struct sent_message *m) {
    m->is_refused = true;
    check_not_refused(m);
}

void message_place(struct sent_message *m, enum queue_role queue, struct slice id) {
    bool is_dead = queue == QUEUE_DEAD || queue == QUEUE_MOVED;
    REQUIRE(m->queue == (is_dead ? QUEUE_PLAIN : queue), "message %zu is in the wrong queue, %s",
            m->number, queues[queue].name);
    char **known = queue == QUEUE_MOVED ? &m->moved_id : &m->id;
    if (!*known)
        *known = g_strndup(id.data, id.size);
    REQUIRE(id.size > 0 && slice_is(id, *known),
            "message %zu is stored twice in %s: as %s and %.*s", m->number, queues[queue].name,
            *known, SLICE_ARGS(id));
    check_not_refused(m);
}

static struct sent_message *identify_event(struct slice body) {
    yyjson_doc *document = yyjson_read(body.data, body.size, 0);
    uint64_t offset = ledger_observe(BUS_MAIN, yyjson_doc_get_root(document), "a queue");
    yyjson_doc_free(document);
    struct sent_message *m = message_of_event(offset);
    while (m->group != NO_GROUP && offset-- > 0) {
        const struct sent_event *before = ledger_at(BUS_MAIN, offset)->sent;
        if (before && before->group == m->group) {
            m->previous = message_of_event(offset);
            break;
        }
    }
    return m;
}

static struct sent_message *identify(struct slice body) {
    struct slice rest = body;
    slice_split(&rest, ':');
    uint64_t number;
    REQUIRE(text_parse_decimal(slice_split(&rest, ','), &number) && number < messages->len,
            "a queue has a message that nobody sent");
    AUTO_ARENA arena = {0};
    REQUIRE(slice_equal(body, message_body(messages->pdata[number], &arena)),
            "message %" PRIu64 " has another body", number);
    return messages->pdata[number];
}

struct sent_message *message_observe(enum queue_role queue, const struct received_message *seen,
                                     int64_t asked_us) {
    struct sent_message *m =
        queue == QUEUE_EVENTS ? identify_event(seen->body) : identify(seen->body);
    message_place(m, queue, seen->message_id);
    REQUIRE(asked_us <= m->deleted_us || (queue != m->queue && m->may_outlive_delete),
            "message %zu is back in %s after it was deleted", m->number, queues[queue].name);
    return m;
}

static void note_lease(struct sent_message *m, uint64_t count, int64_t until_us) {
    record_trace("received message %zu from %s, count %" PRIu64, m->number, queues[m->queue].name,
                 count);
    REQUIRE(count != m->receive_count, "two receives of message %zu have the count %" PRIu64,
            m->number, count);
    REQUIRE(m->queue != QUEUE_PLAIN || count <= RECEIVE_COUNT_MAX,
            "message %zu was received %" PRIu64 " times, and is no dead letter", m->number, count);
    /* Its reply was overtaken by that to a later receive. */
    if (count < m->receive_count)
        return;
    REQUIRE(plan_moves_clocks() || fiber_now_us() + CLOCK_SKEW_US_MAX >= m->hidden_until_us,
            "message %zu was handed out within its %s", m->number,
            m->receive_count ? "lease" : "delay");
    record_sight(SIGHT_RECEIVED_AGAIN, count > 1);
    m->receive_count = count;
    m->hidden_until_us = until_us;
}

void messages_observe_receive(enum queue_role queue, const struct list *received, int64_t asked_us,
                              int64_t visibility_s, struct sent_message **ret) {
    static uint64_t reply;
    reply++;
    for (size_t i = 0; i < received->count; i++) {
        const struct received_message *seen = (const struct received_message *)received->items + i;
        struct sent_message *m = ret[i] = message_observe(queue, seen, asked_us);
        note_lease(m, attribute_number(&seen->system_attributes, "ApproximateReceiveCount"),
                   asked_us + visibility_s * SECOND_US);
        for (const struct sent_message *before = m->previous; before; before = before->previous)
            REQUIRE(before->may_be_deleted || before->last_reply == reply,
                    "group %d of %s is out of order: message %zu came while %zu was to be there",
                    m->group, queues[queue].name, m->number, before->number);
        m->last_reply = reply;
    }
}

struct slice attribute_text(const struct list *pairs, const char *name) {
    const struct pair *items = pairs->items;
    for (size_t i = 0; i < pairs->count; i++) {
        if (slice_is(items[i].key, name))
            return items[i].value;
    }
    return SLICE("");
}

uint64_t attribute_number(const struct list *pairs, const char *name) {
    uint64_t number;
    REQUIRE(text_parse_decimal(attribute_text(pairs, name), &number), "a reply lacks %s", name);
    return number;
}
