#include "protocol/json.h"

#include <yyjson.h>

#include "base/limits.h"

/* Numbers stay text: 1e999 is valid JSON, though no double holds it. */
#define READ_FLAGS YYJSON_READ_NUMBER_AS_RAW

/* yyjson lays values out in document order, each container before its contents. */
static bool is_too_deep(yyjson_doc *doc) {
    size_t count = yyjson_doc_get_val_count(doc);
    if (count <= JSON_DEPTH_MAX)
        return false;
    yyjson_val *ends[JSON_DEPTH_MAX];
    size_t depth = 0;
    yyjson_val *root = yyjson_doc_get_root(doc);
    for (yyjson_val *value = root; value < root + count; value++) {
        if (!yyjson_is_ctn(value))
            continue;
        while (depth > 0 && ends[depth - 1] <= value)
            depth--;
        if (depth == JSON_DEPTH_MAX)
            return true;
        ends[depth++] = unsafe_yyjson_get_next(value);
    }
    return false;
}

int json_check(struct slice text, struct buffer *scratch, struct error *error) {
    size_t room = yyjson_read_max_memory_usage(text.size, READ_FLAGS);
    yyjson_alc pool;
    yyjson_alc_pool_init(&pool, buffer_reserve(scratch, room), room);

    yyjson_read_err cause;
    yyjson_doc *doc = yyjson_read_opts((char *)text.data, text.size, READ_FLAGS, &pool, &cause);
    if (!doc)
        return error_set(error, EBADMSG, "%s at byte %zu", cause.msg, cause.pos);
    if (is_too_deep(doc))
        return error_set(error, E2BIG, "it is nested more than %d levels deep", JSON_DEPTH_MAX);
    return 0;
}

/* Just past the string that opens at `at`. */
static const char *skip_string(const char *at, const char *end) {
    for (bool is_escaped = true; is_escaped;) {
        at = memchr(at + 1, '"', end - at - 1);
        const char *before = at;
        while (before[-1] == '\\')
            before--;
        is_escaped = (at - before) % 2;
    }
    return at + 1;
}

bool json_is_valid(struct slice text) {
    AUTO_BUFFER scratch = {0};
    struct error error;
    return json_check(text, &scratch, &error) == 0;
}

struct slice json_compact(struct slice text, struct buffer *room) {
    bool has_space = false;
    for (size_t i = 0; i < text.size; i++)
        has_space |= (uint8_t)text.data[i] <= ' ';
    if (!has_space)
        return text;
    room->size = 0;
    char *start = buffer_reserve(room, text.size), *out = start;
    for (const char *at = text.data, *end = at + text.size, *next; at < end; at = next) {
        next = *at == '"' ? skip_string(at, end) : at + 1;
        if ((uint8_t)*at > ' ')
            out = mempcpy(out, at, next - at);
    }
    return slice_make(start, out - start);
}

bool json_take_member(struct slice *object, struct slice *ret_name, struct slice *ret_value) {
    const char *end = object->data + object->size;
    const char *name = memchr(object->data, '"', object->size);
    if (!name)
        return false;
    const char *at = skip_string(name, end);
    *ret_name = slice_make(name + 1, at - name - 2);
    const char *value = at = (const char *)memchr(at, ':', end - at) + 1;
    for (ptrdiff_t depth = 0; depth > 0 || (*at != ',' && *at != '}');) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at = *at == '"' ? skip_string(at, end) : at + 1;
    }
    *ret_value = slice_make(value, at - value);
    *object = slice_make(at, end - at);
    return true;
}

/* Whether `text` starts with an escape from \uD800 to \uDFFF whose second digit is in `digits`. */
static bool is_surrogate(const char *text, const char *digits) {
    return text[0] == '\\' && text[1] == 'u' && g_ascii_tolower(text[2]) == 'd' &&
           g_ascii_isxdigit(text[3]) && strchr(digits, g_ascii_tolower(text[3])) &&
           g_ascii_isxdigit(text[4]) && g_ascii_isxdigit(text[5]);
}

void json_replace_lone_surrogates(char *text, const char digits[4]) {
    const size_t escape_bytes = 6;
    while ((text = strchr(text, '\\')) && text[1]) {
        if (is_surrogate(text, "89ab") && is_surrogate(text + escape_bytes, "cdef"))
            text += escape_bytes;
        else if (is_surrogate(text, "89abcdef"))
            memcpy(text + 2, digits, escape_bytes - 2);
        text += 2;
    }
}

yyjson_doc *json_read_leniently(struct slice text) {
    if (text.size == 0)
        return NULL;
    g_autofree char *copy = g_strndup(text.data, text.size);
    json_replace_lone_surrogates(copy, "fffd");
    return yyjson_read(copy, text.size, YYJSON_READ_BIGNUM_AS_RAW | YYJSON_READ_ALLOW_INF_AND_NAN);
}
