#include "broker/access/policy_reader.h"

#include "base/text.h"
#include "protocol/json.h"

#define QUOTED_BYTES_MAX 100

const char *policy_quote(struct policy_reader *reader, struct slice text) {
    AUTO_BUFFER shown = {0};
    text_add_printable(&shown, slice_make(text.data, MIN(text.size, QUOTED_BYTES_MAX)));
    return arena_printf(reader->scratch, "\"%s%s\"", buffer_string(&shown),
                        text.size > QUOTED_BYTES_MAX ? "..." : "")
        .data;
}

int policy_blame(struct policy_reader *reader, const char *place, int result) {
    if (result >= 0)
        return result;
    struct error cause = *reader->error;
    return policy_refuse(reader, "%s: %s", place, cause.text);
}

int policy_check_object(struct policy_reader *reader, yyjson_val *value) {
    if (!yyjson_is_obj(value))
        return policy_refuse(reader, "expected an object");
    struct text_list keys = {ARENA_NEW(reader->scratch, struct slice, yyjson_obj_size(value)), 0};
    yyjson_obj_iter members = yyjson_obj_iter_with(value);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));)
        keys.items[keys.count++] = json_string(key);
    struct slice repeat = text_list_find_repeat(&keys);
    return repeat.data ? policy_refuse_text(reader, repeat, "is given twice") : 0;
}

static struct slice scalar_text(yyjson_val *value) {
    if (yyjson_is_bool(value))
        return yyjson_is_true(value) ? SLICE("true") : SLICE("false");
    if (yyjson_is_raw(value))
        return slice_make(yyjson_get_raw(value), yyjson_get_len(value));
    return json_string(value);
}

int policy_read_list(struct policy_reader *reader, yyjson_val *value, bool any_scalar,
                     struct text_list *ret) {
    bool is_list = yyjson_is_arr(value);
    size_t count = is_list ? yyjson_arr_size(value) : 1;
    if (count == 0)
        return policy_refuse(reader, "the list is empty");
    struct slice *items = ARENA_NEW(reader->scratch, struct slice, count);
    yyjson_arr_iter elements = yyjson_arr_iter_with(value);
    for (size_t i = 0; i < count; i++) {
        yyjson_val *item = is_list ? yyjson_arr_iter_next(&elements) : value;
        items[i] = any_scalar ? scalar_text(item) : json_string(item);
        if (!items[i].data)
            return policy_refuse(reader, "expected a %s, or a list of them",
                                 any_scalar ? "string, number or boolean" : "string");
    }
    *ret = (struct text_list){items, count};
    return 0;
}

void text_list_sort(struct text_list *list) {
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_slices);
}

struct slice text_list_find_repeat(struct text_list *list) {
    text_list_sort(list);
    for (size_t i = 1; i < list->count; i++) {
        if (slice_equal(list->items[i - 1], list->items[i]))
            return list->items[i];
    }
    return (struct slice){0};
}
