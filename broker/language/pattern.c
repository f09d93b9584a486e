#include "broker/language/pattern.h"

#include "base/text.h"
#include "broker/language/expansion.h"
#include "broker/language/vector.h"

struct compiler {
    struct arena *arena;
    enum pattern_dialect dialect;
    struct buffer conditions; /* struct condition */
    struct buffer keys;       /* The key of each condition. */
    const struct step *last;
    unsigned branch_depth;
    struct error *error;
};

typedef const struct pattern_key *key_ref;

static int compile_object(struct compiler *c, yyjson_val *object, key_ref parent);

void pattern_add_path(struct buffer *out, const struct pattern_key *key) {
    if (key->parent) {
        pattern_add_path(out, key->parent);
        buffer_add_byte(out, '.');
    }
    buffer_add(out, key->name);
}

static struct step *new_step(struct compiler *c) {
    struct step *step = ARENA_NEW(c->arena, struct step, 1);
    step->before = c->last;
    step->first_condition = VECTOR_COUNT(&c->conditions, struct condition);
    return step;
}

static void finish_step(struct compiler *c, struct step *step) {
    step->end_condition = VECTOR_COUNT(&c->conditions, struct condition);
    ASSERT(step->end_condition <= PATTERN_CONDITIONS_MAX);
    c->last = step;
}

static int compile_condition(struct compiler *c, yyjson_val *array, key_ref key) {
    struct condition condition = {0};
    int r = terms_parse(c->arena, array, &condition.terms, &condition.may_be_absent, c->error);
    if (r < 0)
        return r;
    size_t size;
    g_autofree char *text = yyjson_val_write(array, 0, &size);
    condition.text = arena_copy(c->arena, slice_make(text, size));

    struct step *step = new_step(c);
    step->combinations = c->last ? c->last->combinations : 1;
    *VECTOR_PUSH(&c->conditions, struct condition) = condition;
    *VECTOR_PUSH(&c->keys, key_ref) = key;
    finish_step(c, step);
    return 0;
}

/* `branches` is an array that is not empty. */
static int compile_branches(struct compiler *c, yyjson_val *branches, key_ref parent,
                            const char *not_an_object) {
    struct step *step = new_step(c);
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    step->branches = ARENA_NEW(c->arena, const struct step *, yyjson_arr_size(branches));
    yyjson_arr_iter list = yyjson_arr_iter_with(branches);
    for (yyjson_val *branch; (branch = yyjson_arr_iter_next(&list));) {
        if (!yyjson_is_obj(branch))
            return error_set(c->error, EINVAL, "%s", not_an_object);
        c->last = step->before;
        int r = compile_object(c, branch, parent);
        if (r < 0)
            return r;
        step->branches[step->branch_count++] = c->last;
        step->combinations += c->last->combinations;
        if (step->combinations > PATTERN_COMBINATIONS_MAX)
            return error_set(c->error, EINVAL, "Or operator is producing over %d rule combinations",
                             PATTERN_COMBINATIONS_MAX);
    }
    finish_step(c, step);
    return 0;
}

static int compile_or(struct compiler *c, yyjson_val *branches, key_ref parent) {
    static const char misshapen[] = "$or must be an array of two or more objects";
    if (!yyjson_is_arr(branches))
        return error_set(c->error, EINVAL, "%s", misshapen);
    if (yyjson_arr_size(branches) == 0)
        return error_set(c->error, EINVAL, "Empty arrays are not allowed");
    c->branch_depth++;
    int r = compile_branches(c, branches, parent, misshapen);
    c->branch_depth--;
    if (r == 0 && yyjson_arr_size(branches) == 1)
        return error_set(c->error, EINVAL, "%s", misshapen);
    return r;
}

static bool is_array_of_literals(yyjson_val *json) {
    yyjson_arr_iter list = yyjson_arr_iter_with(json);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&list));)
        if (yyjson_is_ctn(item))
            return false;
    return yyjson_is_arr(json);
}

static int compile_member(struct compiler *c, struct slice name, yyjson_val *value,
                          key_ref parent) {
    if (c->dialect == PATTERN_FLAT_LITERALS && !is_array_of_literals(value))
        return error_set(c->error, EINVAL,
                         "\"%.*s\" must be an array of literal values, since this scope allows no "
                         "operators or nesting",
                         SLICE_ARGS(name));
    if (c->dialect != PATTERN_FLAT_LITERALS && slice_is(name, "$or"))
        return compile_or(c, value, parent);
    if (c->branch_depth > 0 && term_name_is_reserved(name))
        return error_set(c->error, EINVAL, "%.*s is reserved, and cannot name a field inside $or",
                         SLICE_ARGS(name));
    if (!yyjson_is_ctn(value))
        return error_set(c->error, EINVAL, "\"%.*s\" must be an object or an array",
                         SLICE_ARGS(name));
    struct pattern_key *key = ARENA_NEW(c->arena, struct pattern_key, 1);
    *key = (struct pattern_key){parent, arena_copy(c->arena, name)};
    return yyjson_is_obj(value) ? compile_object(c, value, key) : compile_condition(c, value, key);
}

static int compile_object(struct compiler *c, yyjson_val *object, key_ref parent) {
    if (yyjson_obj_size(object) == 0)
        return error_set(c->error, EINVAL, "Empty objects are not allowed");
    yyjson_obj_iter members = yyjson_obj_iter_with(object);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        int r = compile_member(c, string_of(key), yyjson_obj_iter_get_val(key), parent);
        if (r < 0)
            return r;
    }
    return 0;
}

static int compile_root(struct compiler *c, yyjson_val *root) {
    static const char not_an_object[] = "Filter is not an object";
    if (yyjson_is_obj(root))
        return compile_object(c, root, NULL);
    if (c->dialect != PATTERN_OR_LIST || !yyjson_is_arr(root))
        return error_set(c->error, EINVAL, "%s", not_an_object);
    if (yyjson_arr_size(root) == 0)
        return error_set(c->error, EINVAL, "Empty arrays are not allowed");
    return compile_branches(c, root, NULL, not_an_object);
}

struct spelled_path {
    struct buffer path;
    size_t condition;
};

static int compare_paths(const void *a, const void *b) {
    return slice_compare(buffer_slice(&((const struct spelled_path *)a)->path),
                         buffer_slice(&((const struct spelled_path *)b)->path));
}

/* Moves the conditions into the pattern, and gives those with the same path the same field. */
static void number_fields(struct compiler *c, struct event_pattern *pattern) {
    size_t count = VECTOR_COUNT(&c->conditions, struct condition);
    struct condition *conditions = ARENA_NEW(c->arena, struct condition, count);
    key_ref *keys = VECTOR_ITEMS(&c->keys, key_ref);
    g_autofree struct spelled_path *paths = g_new0(struct spelled_path, count);
    for (size_t i = 0; i < count; i++) {
        conditions[i] = VECTOR_ITEMS(&c->conditions, struct condition)[i];
        pattern_add_path(&paths[i].path, keys[i]);
        paths[i].condition = i;
    }
    qsort(paths, count, sizeof *paths, compare_paths);
    pattern->fields = ARENA_NEW(c->arena, key_ref, count);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_paths(&paths[i - 1], &paths[i]) != 0)
            pattern->fields[pattern->field_count++] = keys[paths[i].condition];
        conditions[paths[i].condition].field = pattern->field_count - 1;
    }
    for (size_t i = 0; i < count; i++)
        buffer_free(&paths[i].path);
    pattern->conditions = conditions;
    pattern->condition_count = count;
    pattern->last = c->last;
}

static void collect_wildcards(struct buffer *wildcards, const struct terms *terms) {
    for (size_t i = terms->literal_count; i < terms->count; i++) {
        const struct term *term = &terms->items[i];
        if (term->kind == TERM_WILDCARD)
            *VECTOR_PUSH(wildcards, struct wildcard) = term->wildcard;
        else if (term->kind == TERM_ANYTHING_BUT)
            collect_wildcards(wildcards, &term->excluded);
    }
}

static bool mark_used(void *context, const uint16_t *conditions, size_t count) {
    bool *used = context;
    for (size_t i = 0; i < count; i++)
        used[conditions[i]] = true;
    return false;
}

static int check_complexity(const struct event_pattern *pattern, struct error *error) {
    /* An array that a later one always replaces does not count. */
    bool used[PATTERN_CONDITIONS_MAX] = {0};
    expansion_run(pattern, &(struct expansion){.visit = mark_used, .context = used});
    for (size_t field = 0; field < pattern->field_count; field++) {
        AUTO_BUFFER wildcards = {0};
        for (size_t i = 0; i < pattern->condition_count; i++)
            if (used[i] && pattern->conditions[i].field == field)
                collect_wildcards(&wildcards, &pattern->conditions[i].terms);
        if (wildcards.size > 0 &&
            wildcards_are_too_complex(VECTOR_ITEMS(&wildcards, struct wildcard),
                                      VECTOR_COUNT(&wildcards, struct wildcard)))
            return error_set(error, EINVAL,
                             "Rule is too complex - try using fewer wildcard characters or fewer "
                             "repeating character sequences after a wildcard character");
    }
    return 0;
}

static int compile(struct event_pattern *pattern, struct slice text, enum pattern_dialect dialect,
                   struct error *error) {
    if (!text_is_utf8(text))
        return error_set(error, EINVAL, "It is not UTF-8");
    if (text_length(text) > PATTERN_CHARS_MAX)
        return error_set(error, EINVAL, "It is longer than %d characters", PATTERN_CHARS_MAX);
    yyjson_read_err cause;
    yyjson_doc *doc = yyjson_read_opts((char *)text.data, text.size, 0, NULL, &cause);
    if (!doc)
        return error_set(error, EINVAL, "Invalid JSON: %s at byte %zu", cause.msg, cause.pos);
    struct compiler c = {.arena = &pattern->arena, .dialect = dialect, .error = error};
    int r = compile_root(&c, yyjson_doc_get_root(doc));
    if (r == 0)
        number_fields(&c, pattern);
    pattern->text = arena_copy(&pattern->arena, text);
    buffer_free(&c.conditions);
    buffer_free(&c.keys);
    yyjson_doc_free(doc);
    return r < 0 ? r : check_complexity(pattern, error);
}

int pattern_compile(struct slice text, enum pattern_dialect dialect, struct event_pattern **ret,
                    struct error *error) {
    /* It heads its own arena, so that pattern_prefetch() finds a small one in one piece. */
    struct arena arena = {0};
    g_autoptr(EventPattern) pattern = ARENA_NEW(&arena, struct event_pattern, 1);
    pattern->arena = arena;
    struct error reason;
    if (compile(pattern, text, dialect, &reason) < 0)
        return error_set(error, EINVAL, "Event pattern is not valid. Reason: %s", reason.text);
    *ret = g_steal_pointer(&pattern);
    return 0;
}

void pattern_free(struct event_pattern *pattern) {
    if (!pattern)
        return;
    struct arena arena = pattern->arena;
    arena_free(&arena);
}
