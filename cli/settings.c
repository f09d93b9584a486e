#include "cli/settings.h"

#include <inttypes.h>

struct spelling settings_nearest(struct slice name) {
    struct spelling spelling = {.given = name};
    for (const struct setting *s = settings; s->name; s++)
        spelling_consider(&spelling, slice_from_string(s->name));
    return spelling;
}

const struct setting *settings_find(struct slice name) {
    struct spelling spelling = settings_nearest(name);
    for (const struct setting *s = settings; s->name && spelling.distance == 0; s++) {
        if (slice_is(spelling.nearest, s->name))
            return s;
    }
    return NULL;
}

const char *setting_variable(const struct setting *s, struct arena *arena) {
    g_autofree char *upper = g_strdelimit(g_ascii_strup(s->name, -1), "-", '_');
    return s->variable ?: arena_printf(arena, SETTING_VARIABLE_PREFIX "%s", upper).data;
}

const char *setting_default(const struct setting *s) {
    return s->fallback ?: s->otherwise ?: "none";
}

static int store_switch(const char *text, bool *ret, struct error *error) {
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0) {
            *ret = i % 2;
            return 0;
        }
    }
    return error_set(error, EINVAL, "must be yes or no, not '%s'", text);
}

static int store_number(const struct setting *s, const char *text, int64_t *ret,
                        struct error *error) {
    gint64 value;
    if (!g_ascii_string_to_signed(text, 10, s->min, s->max, &value, NULL))
        return error_set(error, EINVAL,
                         "must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'", s->min,
                         s->max, text);
    *ret = value * s->unit;
    return 0;
}

int setting_store(const struct setting *s, const char *text, struct broker_options *options,
                  struct error *error) {
    void *member = (char *)options + s->offset;
    if (s->kind == SETTING_SWITCH)
        return store_switch(text, member, error);
    if (s->kind == SETTING_NUMBER)
        return store_number(s, text, member, error);
    if (s->kind == SETTING_PATH && !*text)
        return error_set(error, EINVAL, "must name a %s",
                         g_str_equal(s->placeholder, "DIR") ? "folder" : "file");
    int r = s->check ? s->check(text, error) : 0;
    if (r == 0)
        *(const char **)member = text;
    return r;
}

bool setting_differs(const struct setting *s, const struct broker_options *a,
                     const struct broker_options *b) {
    const void *one = (const char *)a + s->offset, *other = (const char *)b + s->offset;
    if (s->kind == SETTING_SWITCH)
        return *(const bool *)one != *(const bool *)other;
    if (s->kind == SETTING_NUMBER)
        return *(const int64_t *)one != *(const int64_t *)other;
    return g_strcmp0(*(const char *const *)one, *(const char *const *)other) != 0;
}

void setting_copy(const struct setting *s, struct broker_options *to,
                  const struct broker_options *from) {
    ASSERT(s->kind == SETTING_NUMBER);
    memcpy((char *)to + s->offset, (const char *)from + s->offset, sizeof(int64_t));
}

bool setting_matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
}
