#include "cli/config_file.h"

#include "base/encoding.h"
#include "base/text.h"

/* What is longer is not shown, since it can be a piece of a secret. */
#define NAME_BYTES_MAX 40

static bool is_comment(struct slice text) {
    return text.size == 0 || text.data[0] == '#' || text.data[0] == ';';
}

/* Word processors and web pages leave these in what is copied from them. */
static const char *describe_stray(gunichar c) {
    GUnicodeType type = g_unichar_type(c);
    if (c == '\t' || c == ' ')
        return NULL;
    if (g_unichar_isspace(c))
        return "a special space";
    if (type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT)
        return "an invisible character";
    if (c == 0x2018 || c == 0x2019 || c == 0x201c || c == 0x201d)
        return "a curly quote";
    return NULL;
}

static int check_characters(struct slice text, struct error *error) {
    if (!text_is_utf8(text))
        return error_set(error, EINVAL, "this is not UTF-8; save the file as UTF-8");
    for (const char *at = text.data; at < text.data + text.size; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        const char *stray = describe_stray(c);
        if (stray)
            return error_set(error, EINVAL, "it has %s, U+%04X; type the line again", stray, c);
    }
    return 0;
}

static int find_setting(struct slice name, const struct setting **ret, struct error *error) {
    while (slice_starts_with(name, SLICE("-")))
        slice_take(&name, 1);
    *ret = settings_find(name);
    if (*ret)
        return 0;
    if (name.size == 0 || name.size > NAME_BYTES_MAX)
        return error_set(error, EINVAL, "expected NAME = VALUE");
    struct slice bare = name;
    if (slice_starts_with(bare, SLICE(SETTING_VARIABLE_PREFIX)))
        slice_take(&bare, strlen(SETTING_VARIABLE_PREFIX));
    struct slice nearest = settings_nearest(bare).nearest;
    if (!nearest.data)
        return error_set(error, EINVAL,
                         "unknown setting '%.*s'; 'trestle config list' has them all",
                         SLICE_ARGS(name));
    return error_set(error, EINVAL, "unknown setting '%.*s'; did you mean '%.*s'?",
                     SLICE_ARGS(name), SLICE_ARGS(nearest));
}

static int parse_value(struct slice text, struct slice *ret, struct error *error) {
    struct slice rest = slice_trim(text);
    if (rest.size > 0 && (rest.data[0] == '"' || rest.data[0] == '\'')) {
        char quote = *slice_take(&rest, 1).data;
        *ret = slice_split(&rest, quote);
        if (!rest.data)
            return error_set(error, EINVAL, "the closing quote is missing");
        if (!is_comment(slice_trim(rest)))
            return error_set(error, EINVAL, "only a comment may follow the closing quote");
        return 0;
    }
    size_t size = MIN(text.size, 1);
    while (size < text.size &&
           !(g_ascii_isspace(text.data[size - 1]) && is_comment(slice_make(text.data + size, 1))))
        size++;
    *ret = slice_trim(slice_make(text.data, size));
    return 0;
}

static int parse_line(struct slice text, size_t number, struct arena *arena,
                      struct config_line *lines, struct error *error) {
    if (memchr(text.data, '\r', text.size))
        return error_set(error, EINVAL, LONE_CR_COMPLAINT);
    if (is_comment(text))
        return 0;
    if (text.data[0] == '[')
        return error_set(error, EINVAL, "the file has no [sections]; remove this line");
    struct slice name = slice_trim(slice_split(&text, '='));
    struct slice value = {0};
    const struct setting *s = NULL;
    int r = check_characters(name, error);
    if (r == 0 && !text.data)
        r = error_set(error, EINVAL, "expected NAME = VALUE");
    if (r == 0)
        r = find_setting(name, &s, error)
                ?: parse_value(text, &value, error) ?: check_characters(value, error);
    if (r < 0)
        return r;
    struct config_line *line = &lines[s - settings];
    if (line->value)
        return error_set(error, EINVAL, "%s is set again, after line %zu", s->name, line->number);
    if (value.size == 0)
        return error_set(error, EINVAL, "%s has no value; for the default, remove the line",
                         s->name);
    *line = (struct config_line){arena_copy(arena, value).data, number};
    return 0;
}

int config_file_parse(const char *path, struct slice text, struct arena *arena,
                      struct config_line *ret, struct error *error) {
    for (size_t number = 1; text.data; number++) {
        struct slice line = slice_trim(without_byte_order_mark(slice_split(&text, '\n')));
        struct error cause;
        if (parse_line(line, number, arena, ret, &cause) < 0)
            return error_set(error, EINVAL, "%s:%zu: %s", path, number, cause.text);
    }
    return 0;
}
