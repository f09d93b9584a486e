#include "tests/unit/language/reference.h"

#include <arpa/inet.h>

#include "base/arena.h"

/* The elements around a leaf, innermost first. */
struct place {
    yyjson_val *array;
    yyjson_val *element;
    const struct place *outer;
};

/* A leaf of the event, or an array of the pattern. */
struct item {
    const char *path;
    yyjson_val *json;
    const struct place *place;
};

/* Pattern members that are still to be read. */
struct todo {
    const char *path;
    yyjson_obj_iter members;
    const struct todo *next;
};

struct run {
    struct arena arena;
    GArray *leaves;
    GArray *arrays;
};

static const char *join(struct run *run, const char *path, yyjson_val *key) {
    return arena_printf(&run->arena, "%s.%s", path, yyjson_get_str(key)).data;
}

static void flatten(struct run *run, yyjson_val *json, const char *path,
                    const struct place *place) {
    yyjson_obj_iter members = yyjson_obj_iter_with(json);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));)
        flatten(run, yyjson_obj_iter_get_val(key), join(run, path, key), place);
    yyjson_arr_iter items = yyjson_arr_iter_with(json);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        struct place *inner = ARENA_NEW(&run->arena, struct place, 1);
        *inner = (struct place){json, item, place};
        flatten(run, item, path, yyjson_is_ctn(item) ? inner : place);
    }
    if (!yyjson_is_ctn(json))
        g_array_append_vals(run->leaves, &(struct item){path, json, place}, 1);
}

static bool globs(const char *glob, const char *text) {
    if (*glob == '*')
        return globs(glob + 1, text) || (*text && globs(glob, text + 1));
    glob += *glob == '\\';
    return *glob == *text && (!*text || globs(glob + 1, text + 1));
}

static bool spells(const char *wanted, const char *text, bool whole) {
    if (!*wanted)
        return !whole || !*text;
    const char *rest = g_utf8_next_char(wanted);
    g_autofree char *same = g_strndup(wanted, rest - wanted);
    g_autofree char *lower = g_str_equal(same, "Σ") ? g_strdup("σ") : g_utf8_strdown(same, -1);
    g_autofree char *upper = g_utf8_strup(same, -1);
    const char *forms[] = {same, lower, upper};
    for (size_t i = 0; i < 3; i++)
        if ((i == 0 || !g_str_equal(forms[i], same)) && g_str_has_prefix(text, forms[i]) &&
            spells(rest, text + strlen(forms[i]), whole))
            return true;
    return false;
}

static bool in_block(const char *block, const char *text) {
    g_auto(GStrv) parts = g_strsplit(block, "/", 2);
    int family = strchr(block, ':') ? AF_INET6 : AF_INET;
    uint8_t a[16], b[16];
    if (inet_pton(family, parts[0], a) != 1 || inet_pton(family, text, b) != 1)
        return false;
    for (long bit = 0; bit < strtol(parts[1], NULL, 10); bit++)
        if ((a[bit / 8] ^ b[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return true;
}

static bool text_passes(const char *name, yyjson_val *operand, const char *text) {
    const char *wanted = yyjson_get_str(operand);
    const char *any_case = yyjson_get_str(yyjson_obj_get(operand, "equals-ignore-case"));
    if (g_str_equal(name, "prefix"))
        return wanted ? g_str_has_prefix(text, wanted) : spells(any_case, text, false);
    if (g_str_equal(name, "suffix")) {
        for (size_t i = 0; i <= strlen(text); i++)
            if (wanted ? g_str_equal(text + i, wanted) : spells(any_case, text + i, true))
                return true;
        return false;
    }
    if (g_str_equal(name, "equals-ignore-case"))
        return spells(wanted, text, true);
    if (g_str_equal(name, "wildcard"))
        return globs(wanted, text);
    return g_str_equal(name, "cidr") ? in_block(wanted, text) : g_str_equal(wanted, text);
}

static bool in_range(yyjson_val *bounds, double number) {
    for (size_t i = 0; i < yyjson_arr_size(bounds); i += 2) {
        double bound = yyjson_get_num(yyjson_arr_get(bounds, i + 1));
        int sign = number < bound ? '<' : number > bound ? '>' : '=';
        if (!strchr(yyjson_get_str(yyjson_arr_get(bounds, i)), sign))
            return false;
    }
    return true;
}

static bool equals(yyjson_val *a, yyjson_val *b) {
    if (yyjson_is_num(a) && yyjson_is_num(b))
        return yyjson_get_num(a) == yyjson_get_num(b);
    return yyjson_equals(a, b);
}

static bool is_excluded(const char *name, yyjson_val *json, yyjson_val *leaf) {
    if (yyjson_is_obj(json)) {
        yyjson_obj_iter members = yyjson_obj_iter_with(json);
        yyjson_val *key = yyjson_obj_iter_next(&members);
        return is_excluded(yyjson_get_str(key), yyjson_obj_iter_get_val(key), leaf);
    }
    for (size_t i = 0; i < yyjson_arr_size(json); i++)
        if (is_excluded(name, yyjson_arr_get(json, i), leaf))
            return true;
    if (yyjson_is_arr(json))
        return false;
    return name ? yyjson_is_str(leaf) && text_passes(name, json, yyjson_get_str(leaf))
                : equals(json, leaf);
}

static bool passes(yyjson_val *alternative, yyjson_val *leaf) {
    if (!yyjson_is_obj(alternative))
        return equals(alternative, leaf);
    yyjson_obj_iter members = yyjson_obj_iter_with(alternative);
    yyjson_val *key = yyjson_obj_iter_next(&members), *operand = yyjson_obj_iter_get_val(key);
    if (yyjson_equals_str(key, "exists"))
        return yyjson_is_true(operand);
    if (yyjson_equals_str(key, "anything-but"))
        return !is_excluded(NULL, operand, leaf);
    if (yyjson_equals_str(key, "numeric"))
        return yyjson_is_num(leaf) && in_range(operand, yyjson_get_num(leaf));
    return yyjson_is_str(leaf) && text_passes(yyjson_get_str(key), operand, yyjson_get_str(leaf));
}

static bool clashes(const struct item *leaf, const GSList *chosen) {
    for (; chosen; chosen = chosen->next)
        for (const struct place *a = leaf->place; a; a = a->outer)
            for (const struct place *b = ((struct item *)chosen->data)->place; b; b = b->outer)
                if (a->array == b->array && a->element != b->element)
                    return true;
    return false;
}

/* `arrays` are sorted by path, with repeats in text order. */
static bool choose(struct run *run, const struct item *arrays, size_t count, GSList *chosen) {
    if (count == 0)
        return true;
    if (count > 1 && g_str_equal(arrays[0].path, arrays[1].path))
        return choose(run, arrays + 1, count - 1, chosen);
    bool absent = true;
    for (size_t i = 0; i < run->leaves->len; i++) {
        struct item *leaf = &g_array_index(run->leaves, struct item, i);
        if (!g_str_equal(leaf->path, arrays->path) || clashes(leaf, chosen))
            continue;
        absent = false;
        bool passed = false;
        for (size_t j = 0; j < yyjson_arr_size(arrays->json); j++)
            passed |= passes(yyjson_arr_get(arrays->json, j), leaf->json);
        if (passed && choose(run, arrays + 1, count - 1, &(GSList){leaf, chosen}))
            return true;
    }
    for (size_t j = 0; absent && j < yyjson_arr_size(arrays->json); j++)
        if (yyjson_is_false(yyjson_obj_get(yyjson_arr_get(arrays->json, j), "exists")))
            return choose(run, arrays + 1, count - 1, chosen);
    return false;
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const struct item *)a)->path, ((const struct item *)b)->path);
}

static bool expand(struct run *run, const struct todo *todo) {
    if (!todo) {
        g_autoptr(GArray) sorted = g_array_copy(run->arrays);
        g_array_sort(sorted, by_path);
        return choose(run, (void *)sorted->data, sorted->len, NULL);
    }
    struct todo rest = *todo;
    yyjson_val *key = yyjson_obj_iter_next(&rest.members);
    if (!key)
        return expand(run, todo->next);
    yyjson_val *value = yyjson_obj_iter_get_val(key);
    if (yyjson_equals_str(key, "$or")) {
        for (size_t i = 0; i < yyjson_arr_size(value); i++)
            if (expand(run, &(struct todo){todo->path,
                                           yyjson_obj_iter_with(yyjson_arr_get(value, i)), &rest}))
                return true;
        return false;
    }
    const char *path = join(run, todo->path, key);
    if (yyjson_is_obj(value))
        return expand(run, &(struct todo){path, yyjson_obj_iter_with(value), &rest});
    g_array_append_vals(run->arrays, &(struct item){path, value, NULL}, 1);
    bool matched = expand(run, &rest);
    g_array_set_size(run->arrays, run->arrays->len - 1);
    return matched;
}

bool reference_matches(yyjson_val *pattern, yyjson_val *event) {
    g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(struct item));
    g_autoptr(GArray) arrays = g_array_new(false, false, sizeof(struct item));
    struct run run = {.leaves = leaves, .arrays = arrays};
    flatten(&run, event, "", NULL);
    bool matched = expand(&run, &(struct todo){"", yyjson_obj_iter_with(pattern), NULL});
    arena_free(&run.arena);
    return matched;
}
