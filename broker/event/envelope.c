#include "broker/event/envelope.h"

#include "base/clock.h"
#include "base/iso_time.h"
#include "base/varint.h"
#include "broker/event/event_json.h"

#define DETAIL_KEY ",\"detail\":"

struct envelope_head {
    bool set;
    struct list resources;
    struct slice time;
};

/* clang-format off */
static const struct shape head_shape = STRUCTURE_OF(struct envelope_head,
    OPTIONAL(resources, "resources", shape_string_list),
    OPTIONAL(time, "time", shape_string));
/* clang-format on */

/* A forwarded envelope is stored only as the JSON that event_add_data() made, with its detail last.
 * That is cut out rather than parsed, so that it stays byte for byte. */
static void open_envelope(struct slice envelope, struct arena *arena, struct envelope_entry *ret) {
    const char *key = memmem(envelope.data, envelope.size, DETAIL_KEY, strlen(DETAIL_KEY));
    ASSERT(key);
    struct slice text = slice_take(&envelope, key - envelope.data);
    slice_take(&envelope, strlen(DETAIL_KEY));
    ret->detail = slice_make(envelope.data, envelope.size - 1);
    struct envelope_head head = {0};
    struct error error;
    int r = shape_from_aws_json(&head_shape, arena_printf(arena, "%.*s}", SLICE_ARGS(text)), arena,
                                &head, &error);
    ASSERT(r == 0);
    ret->resources = head.resources;
    ret->time_ms.set = iso_time_parse(head.time, &ret->time_ms.value);
}

static struct list list_strings(struct slice strings, struct arena *arena) {
    size_t count = 0;
    for (struct slice rest = strings; rest.size > 0; count++)
        varint_take_slice(&rest);
    struct slice *items = ARENA_NEW(arena, struct slice, count);
    for (size_t i = 0; i < count; i++)
        items[i] = varint_take_slice(&strings);
    return LIST(items, count);
}

struct envelope_entry event_as_envelope(const struct event *event, struct arena *arena) {
    struct envelope_entry entry = {
        .set = true,
        .source = slice_or(event->source, SLICE(RAW_EVENT_SOURCE)),
        .detail_type = event->source.data ? event->detail_type : event_content_type(event->kind),
        .detail = event->data,
    };
    if (event->kind == EVENT_FORWARDED_ENVELOPE) {
        open_envelope(event->data, arena, &entry);
    } else if (event->kind == EVENT_ENVELOPE) {
        entry.resources = list_strings(event->strings, arena);
        entry.time_ms = NUMBER(event->time_ms);
    } else if (event->kind == EVENT_BYTES) {
        AUTO_BUFFER text = {0};
        event_add_data(&text, event, NULL);
        entry.detail = arena_copy(arena, buffer_slice(&text));
    }
    return entry;
}
