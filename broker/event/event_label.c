#include "broker/event/event_label.h"

#include <yyjson.h>

#include "protocol/json.h"

static struct slice string_at(yyjson_val *root, const char *key) {
    return json_string(yyjson_obj_get(root, key));
}

/* Many a payload has a `type` that means something else, but none has a `detail-type` by chance. */
static const char *type_key(enum event_kind kind, bool is_first) {
    return (kind == EVENT_CLOUDEVENT) == is_first ? "type" : "detail-type";
}

struct slice event_label_second_type(enum event_kind kind, yyjson_val *root) {
    return string_at(root, type_key(kind, false));
}

struct event_label event_label_of_json(enum event_kind kind, yyjson_val *root) {
    struct slice type = slice_or(slice_unless_empty(string_at(root, type_key(kind, true))),
                                 event_label_second_type(kind, root));
    return (struct event_label){slice_or(string_at(root, "source"), SLICE("")),
                                slice_or(type, SLICE(""))};
}

struct slice event_label_find_repeat(yyjson_val *root) {
    const struct slice names[] = {SLICE("source"), SLICE("type"), SLICE("detail-type")};
    bool is_seen[G_N_ELEMENTS(names)] = {0};
    yyjson_obj_iter members = yyjson_obj_iter_with(root);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
            if (!slice_equal(json_string(key), names[i]))
                continue;
            if (is_seen[i])
                return names[i];
            is_seen[i] = true;
        }
    }
    return (struct slice){0};
}

struct event_label event_label_of_raw(enum event_kind kind, struct slice data,
                                      struct arena *arena) {
    yyjson_doc *doc =
        kind == EVENT_BYTES ? NULL : yyjson_read(data.data, data.size, YYJSON_READ_NUMBER_AS_RAW);
    struct event_label label = event_label_of_json(kind, yyjson_doc_get_root(doc));
    label = (struct event_label){arena_copy(arena, label.source), arena_copy(arena, label.type)};
    yyjson_doc_free(doc);
    return label;
}

struct event_label event_label_of(const struct event *event, struct arena *arena) {
    if (event->source.data)
        return (struct event_label){event->source, event->detail_type};
    return event_label_of_raw(event->kind, event->data, arena);
}
