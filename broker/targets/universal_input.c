#include "broker/targets/universal_input.h"

#include <stdlib.h>

#include "base/iso_time.h"
#include "base/text.h"
#include "protocol/json.h"
#include "protocol/shape_decode.h"

#define SHOWN_NAME_BYTES 100

struct reader {
    struct arena *arena;
    struct error *error;
    struct buffer path; /* Of the value in hand. */
    size_t count;
};

static int refuse(struct reader *r, const char *complaint) {
    AUTO_BUFFER path = {0};
    text_add_printable(&path, buffer_slice(&r->path));
    return error_set(r->error, FAULT_INVALID_INPUT, "%s %s", buffer_string(&path), complaint);
}

static void enter(struct reader *r, struct slice name) {
    buffer_add_byte(&r->path, '.');
    buffer_add(&r->path, slice_make(name.data, MIN(name.size, SHOWN_NAME_BYTES)));
}

/* Numbers are read as their text, so that none is rounded. */
static struct slice number_text(struct reader *r, yyjson_val *json) {
    return yyjson_is_raw(json)
               ? arena_copy(r->arena, slice_make(yyjson_get_raw(json), yyjson_get_len(json)))
               : (struct slice){0};
}

static int read_integer(struct reader *r, yyjson_val *json, bool is_long, struct sdk_value *v) {
    int64_t max = is_long ? INT64_MAX : INT32_MAX;
    v->text = number_text(r, json);
    if (v->text.data && g_ascii_string_to_signed(v->text.data, 10, -max - 1, max, NULL, NULL))
        return 0;
    return refuse(r, is_long ? "must be an integer of at most 64 bits"
                             : "must be an integer of at most 32 bits");
}

static int read_float(struct reader *r, yyjson_val *json, struct sdk_value *v) {
    struct slice word = json_string(json);
    bool is_word =
        slice_is(word, "NaN") || slice_is(word, "Infinity") || slice_is(word, "-Infinity");
    v->text = is_word ? arena_copy(r->arena, word) : number_text(r, json);
    return v->text.data ? 0 : refuse(r, "must be a number");
}

static int read_time(struct reader *r, yyjson_val *json, struct sdk_value *v) {
    if (iso_time_parse(json_string(json), &v->time_ms))
        return 0;
    double ms = yyjson_is_raw(json) ? g_ascii_strtod(number_text(r, json).data, NULL) * 1e3
                                    : (double)TIME_MS_MAX + 1;
    if (ms < (double)TIME_MS_MIN || ms > (double)TIME_MS_MAX)
        return refuse(r, "must be a time such as 2026-08-31T07:23:37Z, or seconds since 1970");
    v->time_ms = (int64_t)(ms + (ms < 0 ? -0.5 : 0.5));
    return 0;
}

static int read_blob(struct reader *r, yyjson_val *json, struct sdk_value *v) {
    v->text = arena_copy(r->arena, json_string(json));
    struct slice base64 = json_string(yyjson_obj_get(json, "Base64"));
    if (v->text.data ||
        (yyjson_obj_size(json) == 1 && decoder_read_base64(&(struct decoder){r->arena, r->error},
                                                           SLICE(""), base64, &v->text) == 0))
        return 0;
    return refuse(r, "must be a string, or {\"Base64\": base64 text}");
}

static int read_as_json(struct reader *r, yyjson_val *json, struct sdk_value *v) {
    size_t size;
    char *text = yyjson_val_write(json, 0, &size);
    ASSERT(text);
    v->text = arena_copy(r->arena, slice_make(text, size));
    free(text);
    return 0;
}

static int read_value(struct reader *r, yyjson_val *json, struct sdk_value *v);

static struct sdk_value *append(struct reader *r, struct sdk_value ***end,
                                const struct sdk_member *member) {
    struct sdk_value *v = **end = ARENA_NEW(r->arena, struct sdk_value, 1);
    v->member = member;
    *end = &v->next;
    return v;
}

static const struct sdk_value *find_value(const struct sdk_value *structure,
                                          const struct sdk_member *member) {
    const struct sdk_value *v = structure->first;
    while (v && v->member != member)
        v = v->next;
    return v;
}

static int refuse_unknown(struct reader *r, const struct sdk_shape *shape, struct slice name) {
    for (size_t i = 0; i < shape->member_count; i++) {
        const struct slice known = shape->members[i].name;
        if (slice_equal_folded(known, name))
            return refuse(r, arena_printf(r->arena, "must be spelled %s", known.data).data);
    }
    return refuse(r, "is not a member that the action has");
}

/* `token` is absent but for the request itself. */
static int read_structure(struct reader *r, yyjson_val *json, struct slice token,
                          struct sdk_value *v) {
    const struct sdk_shape *shape = v->member->shape;
    if (!yyjson_is_obj(json))
        return refuse(r, "must be an object");
    size_t path_size = r->path.size;
    struct sdk_value **end = &v->first;
    yyjson_obj_iter keys = yyjson_obj_iter_with(json);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&keys)); r->path.size = path_size) {
        struct slice name = json_string(key);
        enter(r, name);
        const struct sdk_member *m =
            shape->member_count
                ? bsearch(&name, shape->members, shape->member_count, sizeof *m, compare_slices)
                : NULL;
        if (!m)
            return refuse_unknown(r, shape, name);
        if (find_value(v, m))
            return refuse(r, "is given twice");
        yyjson_val *given = yyjson_obj_iter_get_val(key);
        if (!yyjson_is_null(given) && read_value(r, given, append(r, &end, m)) < 0)
            return -FAULT_INVALID_INPUT;
    }
    if (shape->is_union && (!v->first || v->first->next))
        return refuse(r, "must have exactly one member");
    for (size_t i = 0; i < shape->member_count; i++) {
        const struct sdk_member *m = &shape->members[i];
        if (m->is_token && token.data && !find_value(v, m))
            append(r, &end, m)->text = token;
        if ((m->is_required || m->place == IN_URI) && !find_value(v, m)) {
            enter(r, m->name);
            return refuse(r, "is required");
        }
    }
    return 0;
}

static int read_item(struct reader *r, yyjson_val *json, const struct sdk_shape *collection,
                     struct sdk_value *v) {
    if (++r->count > SDK_VALUES_MAX)
        return error_set(r->error, FAULT_INVALID_INPUT,
                         "Input has more than %d items in its lists and maps", SDK_VALUES_MAX);
    if (!collection->is_sparse || !yyjson_is_null(json))
        return read_value(r, json, v);
    static const struct sdk_shape null = {.type = SDK_DOCUMENT};
    static const struct sdk_member null_item = {.wire_name = {"", 0}, .shape = &null};
    v->member = &null_item;
    return read_as_json(r, json, v);
}

static int read_list(struct reader *r, yyjson_val *json, struct sdk_value *v) {
    const struct sdk_shape *shape = v->member->shape;
    if (!yyjson_is_arr(json))
        return refuse(r, "must be an array");
    size_t path_size = r->path.size;
    struct sdk_value **end = &v->first;
    yyjson_arr_iter items = yyjson_arr_iter_with(json);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items)); r->path.size = path_size) {
        buffer_printf(&r->path, "[%zu]", items.idx - 1);
        if (read_item(r, item, shape, append(r, &end, &shape->item)) < 0)
            return -FAULT_INVALID_INPUT;
    }
    return 0;
}

static int read_map(struct reader *r, yyjson_val *json, struct sdk_value *v) {
    const struct sdk_shape *shape = v->member->shape;
    if (!yyjson_is_obj(json))
        return refuse(r, "must be an object");
    size_t path_size = r->path.size;
    struct sdk_value **end = &v->first;
    yyjson_obj_iter keys = yyjson_obj_iter_with(json);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&keys)); r->path.size = path_size) {
        struct sdk_value *item = append(r, &end, &shape->item);
        item->key = arena_copy(r->arena, json_string(key));
        enter(r, item->key);
        if (read_item(r, yyjson_obj_iter_get_val(key), shape, item) < 0)
            return -FAULT_INVALID_INPUT;
    }
    return 0;
}

static int read_by_type(struct reader *r, yyjson_val *json, struct sdk_value *v) {
    switch (v->member->shape->type) {
    case SDK_STRUCTURE:
        return read_structure(r, json, (struct slice){0}, v);
    case SDK_LIST:
        return read_list(r, json, v);
    case SDK_MAP:
        return read_map(r, json, v);
    case SDK_DOCUMENT:
        return read_as_json(r, json, v);
    case SDK_STRING:
        v->text = arena_copy(r->arena, json_string(json));
        return v->text.data ? 0 : refuse(r, "must be a string");
    case SDK_BLOB:
        return read_blob(r, json, v);
    case SDK_BOOLEAN:
        v->text = yyjson_is_true(json) ? SLICE("true") : SLICE("false");
        return yyjson_is_bool(json) ? 0 : refuse(r, "must be true or false");
    case SDK_INTEGER:
    case SDK_LONG:
        return read_integer(r, json, v->member->shape->type == SDK_LONG, v);
    case SDK_FLOAT:
        return read_float(r, json, v);
    case SDK_TIMESTAMP:
        return read_time(r, json, v);
    }
    g_assert_not_reached();
}

/* With an empty segment, a path can be that of another action. */
static int read_value(struct reader *r, yyjson_val *json, struct sdk_value *v) {
    int result = read_by_type(r, json, v);
    if (result == 0 && v->member->place == IN_URI && v->text.data && v->text.size == 0)
        return refuse(r, "must not be empty");
    return result;
}

int sdk_input_read(const struct sdk_operation *operation, struct slice input, struct slice token,
                   struct arena *arena, struct sdk_value *ret, struct error *error) {
    AUTO_BUFFER scratch = {0};
    struct error cause = {.text = "it has an invalid escape"};
    yyjson_doc *document = json_check(input, &scratch, &cause) == 0
                               ? yyjson_read(input.data, input.size, YYJSON_READ_NUMBER_AS_RAW)
                               : NULL;
    if (!document)
        return error_set(error, FAULT_INVALID_INPUT, "Input is not JSON: %s", cause.text);
    struct reader r = {.arena = arena, .error = error};
    buffer_add(&r.path, SLICE("Input"));
    *ret = (struct sdk_value){.member = &operation->input};
    int result = read_structure(&r, yyjson_doc_get_root(document), token, ret);
    buffer_free(&r.path);
    yyjson_doc_free(document);
    return result;
}
