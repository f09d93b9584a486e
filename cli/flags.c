#include "cli/flags.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/members.h"
#include "cli/position.h"
#include "cli/text_file.h"

#define SECRET_BYTES_MAX (4 * KiB)

static const struct shape *shape_of(const struct flag_values *v, const struct flag *f) {
    return f->member ? member_at(v->shape, NULL, f->member, NULL).field->shape : &shape_string;
}

static bool is_end(const struct flag *f) {
    return !f->name && !f->placeholder;
}

static struct option_row row_for(const struct flag *f, const struct shape *shape,
                                 struct flag_value *value) {
    static const char *const off_on[] = {"off", "on", NULL};
    if (!f->placeholder)
        return (struct option_row)OPTION_FLAG(f->name, &value->is_on, f->help);
    if (shape->kind == SHAPE_BOOLEAN)
        return (struct option_row)OPTION_CHOICE(f->name, &value->number, off_on, f->placeholder,
                                                f->help);
    if (shape->kind == SHAPE_INTEGER)
        return (struct option_row)OPTION_NUMBER(f->name, &value->number, shape->min, shape->max,
                                                f->placeholder, f->help);
    if (shape->element && strchr(f->placeholder, '='))
        return (struct option_row)OPTION_PAIRS(f->name, &value->items, f->placeholder, f->help);
    if (shape->element)
        return (struct option_row)OPTION_TEXTS(f->name, &value->items, f->placeholder, f->help);
    return (struct option_row)OPTION_TEXT(f->name, &value->text, f->placeholder, f->help,
                                          .choices = f->choices ?: shape->choices);
}

size_t flags_list_options(struct flag_values *v, struct option_row *rows) {
    size_t count = 0;
    for (size_t i = 0; !is_end(&v->flags[i]); i++) {
        ASSERT(i < FLAGS_MAX);
        if (v->flags[i].name)
            rows[count++] = row_for(&v->flags[i], shape_of(v, &v->flags[i]), &v->values[i]);
    }
    return count;
}

void flags_list_operands(const struct flag_values *v, struct usage *usage, char *text,
                         size_t size) {
    for (const struct flag *f = v->flags; !is_end(f); f++) {
        if (f->name)
            continue;
        g_strlcat(text, *text ? " " : "", size);
        g_strlcat(text, f->placeholder, size);
        usage->operands_min++;
        usage->operands_max = shape_of(v, f)->element ? SIZE_MAX : usage->operands_min;
    }
}

void flags_take_operands(struct flag_values *v, char **operands, struct arena *arena) {
    for (size_t i = 0; !is_end(&v->flags[i]); i++) {
        if (v->flags[i].name)
            continue;
        if (!shape_of(v, &v->flags[i])->element) {
            v->values[i].text = slice_from_string(*operands++);
            continue;
        }
        size_t count = g_strv_length(operands);
        struct slice *texts = ARENA_NEW(arena, struct slice, count);
        for (size_t j = 0; j < count; j++)
            texts[j] = slice_from_string(operands[j]);
        v->values[i].items = LIST(texts, count);
    }
}

static bool is_given(const struct flag_value *value) {
    return value->is_on || value->text.data || value->number.set || value->items.set;
}

bool flags_have_any(const struct flag_values *v) {
    for (size_t i = 0; !is_end(&v->flags[i]); i++) {
        if (is_given(&v->values[i]))
            return true;
    }
    return false;
}

/* FLAGS_MAX if there is none. */
static size_t index_of(const struct flag_values *v, const char *name) {
    for (size_t i = 0; !is_end(&v->flags[i]); i++) {
        if (g_strcmp0(v->flags[i].name, name) == 0)
            return i;
    }
    return FLAGS_MAX;
}

struct slice flags_text(const struct flag_values *v, const char *name) {
    size_t i = index_of(v, name);
    return i == FLAGS_MAX ? (struct slice){0} : v->values[i].is_on ? SLICE("") : v->values[i].text;
}

static bool is_object(const char *text) {
    return text[strspn(text, " \t\r\n")] == '{';
}

int flags_read_json(struct session *s, const char *given, struct slice *ret) {
    *ret = slice_from_string(given);
    struct error cause;
    if (text_file_resolve_json(&s->arena, ret, &cause) < 0)
        return error_set(&s->error, EINVAL, "expected a JSON object, or a file with one: %s",
                         cause.text);
    return 0;
}

static int read_secret_file(struct session *s, const char *path, struct slice *ret) {
    if (!g_str_equal(path, "-") || !isatty(STDIN_FILENO))
        return text_file_read(path, SECRET_BYTES_MAX, &s->arena, ret, &s->error);
    *ret = arena_copy(&s->arena, slice_from_string(getpass("Secret (not shown): ")));
    return ret->size > 0 ? 0 : error_set(&s->error, EINVAL, "no secret was typed");
}

int flags_read_secret(struct session *s, const struct flag_values *v, struct slice *ret) {
    const char *path = flags_text(v, "secret-file").data;
    const char *variable = flags_text(v, "secret-env").data;
    if (path && variable)
        usage_error("--secret-file and --secret-env exclude each other");
    /* Neither is shown unless it is real, since it may be the secret itself. */
    *ret = slice_from_string(variable ? g_getenv(variable) : NULL);
    if (variable && ret->size == 0)
        return error_set(&s->error, EINVAL,
                         "--secret-env must name an exported variable that is not empty");
    if (path && !g_str_equal(path, "-") && !g_file_test(path, G_FILE_TEST_EXISTS))
        return error_set(&s->error, ENOENT,
                         "there is no such file as --secret-file names; it takes a path, not the "
                         "secret itself");
    int r = path ? read_secret_file(s, path, ret) : 0;
    while (r == 0 && ret->size > 0 && strchr("\r\n", ret->data[ret->size - 1]))
        ret->size--;
    if (r == 0 && ret->data && !text_is_utf8(*ret))
        return error_set(&s->error, EINVAL, "the secret is not UTF-8 text");
    return r;
}

static int apply_request(struct session *s, const struct flag_values *v, void *request) {
    struct slice text = flags_text(v, "request");
    if (!text.data)
        return 0;
    if (is_object(text.data) && g_str_equal(v->flags[index_of(v, "request")].placeholder, "FILE"))
        usage_error("--request takes a file here, or - for standard input, since others can see a "
                    "secret on a command line");
    return flags_read_json(s, text.data, &text)
               ?: members_from_json(v->shape, text, "--request", &s->arena, request, &s->error);
}

static int read_text(struct session *s, const struct flag *f, struct slice given,
                     struct slice *ret) {
    *ret = given;
    return f->read ? f->read(s, given.data, ret) : 0;
}

/* An item that is a structure has the text as its first member, or the pair as its first two. */
static int apply_items(struct session *s, const struct flag *f, const struct shape *shape,
                       const struct list *given, struct list *ret) {
    const struct field *fields = shape->element->fields;
    *ret = LIST(arena_alloc(&s->arena, given->count * shape_item_size(shape)), given->count);
    int r = 0;
    for (size_t i = 0; r == 0 && i < given->count; i++) {
        char *start = (char *)ret->items + i * shape_item_size(shape);
        struct slice *first = (void *)(start + (fields ? fields[0].offset : 0));
        if (fields)
            *(bool *)start = true;
        if (!strchr(f->placeholder, '=')) {
            r = read_text(s, f, ((struct slice *)given->items)[i], first);
            continue;
        }
        const struct pair *pair = (struct pair *)given->items + i;
        *first = pair->key;
        *(struct slice *)(start + (fields ? fields[1].offset : sizeof pair->key)) = pair->value;
    }
    return r;
}

static int apply(struct session *s, const struct flag *f, const struct flag_value *value,
                 struct member m) {
    const struct shape *shape = m.field->shape;
    ASSERT(m.value);
    if (shape->element)
        return apply_items(s, f, shape, &value->items, m.value);
    if (shape->kind == SHAPE_STRING)
        return read_text(s, f, value->text, m.value);
    *(struct number *)m.value =
        shape->kind == SHAPE_TIMESTAMP
            ? position_parse_time(arena_printf(&s->arena, "--%s", f->name).data, value->text.data)
            : value->number;
    return 0;
}

int flags_apply(struct session *s, const struct flag_values *v, void *request) {
    int r = apply_request(s, v, request);
    for (size_t i = 0; r == 0 && !is_end(&v->flags[i]); i++) {
        const struct flag *f = &v->flags[i];
        if (!f->member || !is_given(&v->values[i]))
            continue;
        for (size_t j = 0; j < i; j++) {
            if (is_given(&v->values[j]) && g_strcmp0(v->flags[j].member, f->member) == 0)
                usage_error("--%s and --%s exclude each other", v->flags[j].name, f->name);
        }
        r = apply(s, f, &v->values[i], member_at(v->shape, request, f->member, &s->arena));
    }
    return r;
}

G_GNUC_NORETURN static void refuse_absence(const struct flag *first) {
    AUTO_BUFFER names = {0};
    size_t count = 0;
    for (const struct flag *f = first; !is_end(f); f++) {
        if (g_strcmp0(f->member, first->member) == 0)
            buffer_printf(&names, "%s--%s", count++ ? ", " : "", f->name);
    }
    usage_error("%s%s is required", count > 1 ? "one of " : "", buffer_string(&names));
}

void flags_check(const struct flag_values *v, void *request) {
    for (size_t i = 0; !is_end(&v->flags[i]); i++) {
        const struct flag *f = &v->flags[i];
        if (!f->member)
            continue;
        struct member m = member_at(v->shape, request, f->member, NULL);
        if (m.value && m.field->required && !member_is_set(m))
            refuse_absence(f);
        if (v->values[i].text.data && m.field->shape->kind == SHAPE_STRING && member_is_set(m)) {
            char what[64];
            g_snprintf(what, sizeof what, "%s%s", f->name ? "--" : "", f->name ?: f->placeholder);
            member_check_text(m.field->shape, *(struct slice *)m.value, what);
        }
    }
}
