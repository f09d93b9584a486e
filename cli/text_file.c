#include "cli/text_file.h"

#include <stdio.h>

#include "base/encoding.h"
#include "broker/model/sharing.h"
#include "cli/json_line.h"
#include "cli/options.h"
#include "protocol/json.h"

#define READ_BYTES (64 * KiB)

static const char *name_of(const char *path) {
    return g_str_equal(path, "-") ? "standard input" : path;
}

static int read_bytes(const char *path, size_t bytes_max, struct buffer *out, struct error *error) {
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    if (!file)
        return error_set_errno(error, "cannot open %s", path);
    while (!feof(file) && !ferror(file) && out->size <= bytes_max)
        out->size += fread(buffer_reserve(out, READ_BYTES), 1, READ_BYTES, file);
    int r = ferror(file) ? error_set_errno(error, "cannot read %s", name_of(path)) : 0;
    if (file != stdin)
        (void)fclose(file);
    return r;
}

int text_file_read_any(const char *path, size_t bytes_max, struct arena *arena, struct slice *ret,
                       struct error *error) {
    AUTO_BUFFER bytes = {0};
    int r = read_bytes(path, bytes_max, &bytes, error);
    if (r < 0)
        return r;
    struct slice text = without_byte_order_mark(buffer_slice(&bytes));
    if (looks_like_utf16(text))
        return error_set(error, EINVAL, "%s " UTF16_COMPLAINT, name_of(path));
    if (bytes.size > bytes_max)
        return error_set(error, EINVAL, "%s is larger than %zu bytes", name_of(path), bytes_max);
    *ret = arena_copy(arena, text);
    return 0;
}

int text_file_read(const char *path, size_t bytes_max, struct arena *arena, struct slice *ret,
                   struct error *error) {
    int r = text_file_read_any(path, bytes_max, arena, ret, error);
    if (r == 0 && slice_trim(*ret).size == 0)
        return error_set(error, EINVAL, "%s is empty", name_of(path));
    return r;
}

static size_t line_at(struct slice text, size_t position) {
    size_t line = 1;
    for (size_t i = 0; i < MIN(position, text.size); i++)
        line += text.data[i] == '\n';
    return line;
}

int text_file_read_json(const char *path, size_t bytes_max, struct arena *arena, struct slice *ret,
                        struct error *error) {
    struct slice text = {0};
    int r = text_file_read(path, bytes_max, arena, &text, error);
    if (r < 0 && path[0] == '{')
        return error_set(error, EINVAL, "give the JSON as a file, or as - and on standard input");
    if (r < 0)
        return r;
    const char *end;
    if (!g_utf8_validate_len(text.data, text.size, &end))
        return error_set(error, EINVAL, "line %zu of %s is not UTF-8; save it as UTF-8",
                         line_at(text, end - text.data), name_of(path));
    yyjson_read_err cause;
    g_autoptr(yyjson_doc) doc =
        yyjson_read_opts((char *)text.data, text.size, YYJSON_READ_NUMBER_AS_RAW, NULL, &cause);
    if (!doc)
        return error_set(error, EINVAL, "line %zu of %s is not JSON: %s", line_at(text, cause.pos),
                         name_of(path), cause.msg);
    *ret = slice_trim(text);
    return 0;
}

int text_file_read_policy(const char *path, struct arena *arena, struct slice *ret,
                          struct error *error) {
    int r = text_file_read_json(path, POLICY_BYTES_MAX, arena, ret, error);
    if (r == 0 && ret->data[0] != '{')
        return error_set(error, EINVAL, "%s must hold one JSON object, with a Statement",
                         name_of(path));
    return r;
}

int text_file_resolve_json(struct arena *arena, struct slice *value, struct error *error) {
    *value = without_byte_order_mark(*value);
    struct slice start = slice_trim(*value);
    if (start.size == 0 || start.data[0] == '{')
        return 0;
    struct slice json = {0};
    int r = text_file_read_json(value->data, PATTERN_FILE_BYTES_MAX, arena, &json, error);
    AUTO_BUFFER room = {0};
    if (r == 0)
        *value = arena_copy(arena, json_compact(json, &room));
    return r;
}

void text_file_resolve_pattern(const char *option, struct arena *arena, struct slice *value) {
    struct error error;
    if (text_file_resolve_json(arena, value, &error) < 0)
        usage_error("--%s takes a JSON object, or a file with one: %s", option, error.text);
}
