#include <inttypes.h>
#include <pcre2.h>

#include "base/limits.h"
#include "base/text.h"
#include "protocol/shape.h"

/* Some of the model's patterns backtrack exponentially on text that they refuse. Text that they
 * accept needs a few steps per character, so running out counts as a mismatch. */
#define MATCH_STEPS_MAX 100000
/* Each repeat of a group takes stack, and PCRE2's default runs out within a valid header value. */
#define MATCH_STACK_BYTES_MAX MiB
/* Escaped, a byte takes up to four, and the constraint must still fit in the message. */
#define SHOWN_BYTES_MAX 160

/* The way from the request down to a value, kept on the stack and spelled out only on failure. */
struct path {
    const struct path *parent;
    struct slice name; /* Absent for an item of a collection. */
    size_t index;
    bool sensitive;
};

struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
};

static void matcher_free(void *pointer) {
    struct matcher *m = pointer;
    pcre2_match_data_free(m->data);
    pcre2_match_context_free(m->context);
    pcre2_jit_stack_free(m->stack);
    g_free(m);
}

static struct matcher *thread_matcher(void) {
    static GPrivate slot = G_PRIVATE_INIT(matcher_free);
    struct matcher *m = g_private_get(&slot);
    if (!m) {
        m = g_new(struct matcher, 1);
        m->data = pcre2_match_data_create(1, NULL);
        m->context = pcre2_match_context_create(NULL);
        pcre2_set_match_limit(m->context, MATCH_STEPS_MAX);
        m->stack = pcre2_jit_stack_create(32 * KiB, MATCH_STACK_BYTES_MAX, NULL);
        pcre2_jit_stack_assign(m->context, NULL, m->stack);
        g_private_set(&slot, m);
    }
    return m;
}

static bool pattern_matches(struct pattern *pattern, struct slice text) {
    if (pattern->surely_matches && pattern->surely_matches(text))
        return true;
    if (g_once_init_enter(&pattern->compiled)) {
        int code;
        PCRE2_SIZE position;
        g_autofree char *whole = g_strdup_printf("(?:%s)\\z", pattern->source);
        pcre2_code *compiled =
            pcre2_compile((PCRE2_SPTR)whole, PCRE2_ZERO_TERMINATED,
                          PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_ANCHORED, &code, &position, NULL);
        ASSERT(compiled);
        pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE);
        g_once_init_leave(&pattern->compiled, compiled);
    }
    struct matcher *m = thread_matcher();
    return pcre2_match(pattern->compiled, (PCRE2_SPTR)text.data, text.size, 0, PCRE2_NO_UTF_CHECK,
                       m->data, m->context) >= 0;
}

/* As AWS writes it: `entries.1.member.systemMetadata`. */
static void add_path(struct buffer *out, const struct path *path) {
    if (path->parent->parent) {
        add_path(out, path->parent);
        buffer_add_byte(out, '.');
    }
    if (path->name.data)
        buffer_printf(out, "%c%.*s", g_ascii_tolower(path->name.data[0]), (int)path->name.size - 1,
                      path->name.data + 1);
    else
        buffer_printf(out, "%zu.member", path->index + 1);
}

PRINTF(4)
static int refuse(struct error *error, const struct path *path, struct slice shown,
                  const char *format, ...) {
    AUTO_BUFFER text = {0};
    if (shown.data && !path->sensitive) {
        buffer_add_byte(&text, '\'');
        text_add_printable(&text, slice_make(shown.data, MIN(shown.size, SHOWN_BYTES_MAX)));
        buffer_printf(&text, "%s' ", shown.size > SHOWN_BYTES_MAX ? "..." : "");
    }
    buffer_add(&text, SLICE("at '"));
    add_path(&text, path);

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *rule = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, FAULT_INVALID_INPUT,
                     "1 validation error detected: Value %s' failed to satisfy constraint: "
                     "Member must %s",
                     buffer_string(&text), rule);
}

static int check_range(int64_t amount, int64_t min, int64_t max, const char *what,
                       const struct path *path, struct slice shown, struct error *error) {
    if (amount < min)
        return refuse(error, path, shown, "have %s greater than or equal to %" PRId64, what, min);
    if (max && amount > max)
        return refuse(error, path, shown, "have %s less than or equal to %" PRId64, what, max);
    return 0;
}

static int check_choice(const struct shape *shape, struct slice text, const struct path *path,
                        struct error *error) {
    for (const char *const *choice = shape->choices; *choice; choice++) {
        if (slice_is(text, *choice))
            return 0;
    }
    g_autofree char *all = g_strjoinv(", ", (char **)shape->choices);
    return refuse(error, path, text, "satisfy enum value set: [%s]", all);
}

static int check_string(const struct shape *shape, struct slice text, const struct path *path,
                        struct error *error) {
    if (shape->choices)
        return check_choice(shape, text, path, error);
    /* A character takes one to four bytes, so the size nearly always settles it. */
    int64_t size = (int64_t)text.size;
    if ((size + 3) / 4 < shape->min || (shape->max && size > shape->max)) {
        int r = check_range((int64_t)text_length(text), shape->min, shape->max, "length", path,
                            text, error);
        if (r < 0)
            return r;
    }
    if (shape->pattern && !pattern_matches(shape->pattern, text))
        return refuse(error, path, text, "satisfy regular expression pattern: %s",
                      shape->pattern->source);
    return 0;
}

static int check_integer(const struct shape *shape, int64_t value, const struct path *path,
                         struct error *error) {
    if (!shape->max || (value >= shape->min && value <= shape->max))
        return 0;
    g_autofree char *shown = g_strdup_printf("%" PRId64, value);
    return check_range(value, shape->min, shape->max, "value", path, slice_from_string(shown),
                       error);
}

static int check(const struct shape *shape, const void *value, struct path *path,
                 struct error *error);

static int check_member(const struct shape *shape, const void *value, bool required,
                        struct path *path, struct error *error) {
    if (shape_is_set(shape, value))
        return check(shape, value, path, error);
    return required ? refuse(error, path, (struct slice){0}, "not be null") : 0;
}

static int check_collection(const struct shape *shape, const struct list *list,
                            const struct path *path, struct error *error) {
    int r = check_range((int64_t)list->count, shape->min,
                        shape->max ? shape->max : COLLECTION_ITEMS_MAX, "length", path,
                        (struct slice){0}, error);
    for (size_t i = 0; r == 0 && i < list->count; i++) {
        struct item item = shape_item(shape, list, i);
        struct path inner = {.parent = path, .index = i, .sensitive = path->sensitive};
        if (shape->key)
            r = check(shape->key, item.key, &inner, error);
        if (r == 0)
            r = check_member(shape->element, item.value, true, &inner, error);
    }
    return r;
}

static int check(const struct shape *shape, const void *value, struct path *path,
                 struct error *error) {
    path->sensitive |= shape->sensitive;
    int r = 0;
    switch (shape->kind) {
    case SHAPE_STRING:
        return check_string(shape, *(const struct slice *)value, path, error);
    case SHAPE_INTEGER:
        return check_integer(shape, ((const struct number *)value)->value, path, error);
    case SHAPE_LIST:
    case SHAPE_MAP:
        return check_collection(shape, value, path, error);
    case SHAPE_STRUCTURE:
        for (const struct field *f = shape->fields; r == 0 && f->shape; f++) {
            struct path inner = {.parent = path, .name = f->name, .sensitive = path->sensitive};
            r = check_member(f->shape, (const char *)value + f->offset, f->required, &inner, error);
        }
        return r;
    default:
        return 0;
    }
}

int shape_validate(const struct shape *shape, const void *value, struct error *error) {
    ASSERT(shape->kind == SHAPE_STRUCTURE);
    return check(shape, value, &(struct path){0}, error);
}

bool shape_admits(const struct shape *shape, struct slice text) {
    struct error error;
    return check_string(shape, text, &(struct path){&(struct path){0}, .name = SLICE("value")},
                        &error) == 0;
}
