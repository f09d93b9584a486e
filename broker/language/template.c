/* Compiling templates. */
#include "base/text.h"
#include "broker/language/template_parts.h"
#include "protocol/json.h"

static struct template *template_of(struct piece piece, bool is_json, struct arena *arena) {
    struct template *t = ARENA_NEW(arena, struct template, 1);
    *t = (struct template){ARENA_NEW(arena, struct piece, 1), 1, is_json};
    *t->pieces = piece;
    return t;
}

struct template *template_of_constant(struct slice text, struct arena *arena) {
    return template_of((struct piece){.text = arena_copy(arena, text)}, json_is_valid(text), arena);
}

struct template *template_of_path(struct slice path, bool as_text, struct arena *arena) {
    struct piece piece = {FROM_PATH, as_text ? PLACE_IN_TEXT : PLACE_BARE,
                          .text = as_text ? SLICE("") : SLICE("{}")};
    return json_path_parse(arena_copy(arena, path), arena, &piece.path)
               ? template_of(piece, !as_text, arena)
               : NULL;
}

bool template_is_json(const struct template *t) {
    return t->is_json;
}

struct compiler {
    const struct template_names *names;
    struct arena *arena;
    struct error *error;
    struct template *template;
    struct buffer outline; /* The text with a stand-in for each placeholder. */
    bool is_in_string;
    bool string_has_placeholder;
    bool has_placeholder_in_key;
    bool has_unquoted_text;
    bool has_open_escape; /* It would take the first character of a value. */
};

static struct slice look_up(const struct list *pairs, struct slice name) {
    for (const struct pair *pair = pairs->items; pair < (struct pair *)pairs->items + pairs->count;
         pair++) {
        if (slice_equal(pair->key, name))
            return pair->value;
    }
    return (struct slice){0};
}

static bool is_plain_name(struct slice name) {
    return name.size > 0 && text_is_made_of(name, "_-.");
}

static bool find_reserved(struct compiler *c, struct slice name, struct piece *ret) {
    struct slice constant = look_up(&c->names->constants, name);
    if (constant.data)
        *ret = (struct piece){FROM_CONSTANT, .text = arena_copy(c->arena, constant)};
    else if (slice_is(name, "event.ingestion-time"))
        ret->source = FROM_INGESTION_TIME;
    else if (slice_is(name, "event") && !c->names->is_for_pipe)
        ret->source = FROM_SUMMARY;
    else if (slice_is(name, "event") || slice_is(name, "event.json"))
        ret->source = FROM_PATH; /* With no steps. */
    return ret->source != FROM_LITERAL;
}

/* 1: `<name>` is that piece. 0: it is only text. */
static int resolve(struct compiler *c, struct slice name, struct piece *ret) {
    const struct template_names *names = c->names;
    struct slice prefix = slice_from_string(names->prefix);
    bool is_reserved = slice_starts_with(name, prefix);
    if (is_reserved &&
        find_reserved(c, slice_make(name.data + prefix.size, name.size - prefix.size), ret))
        return 1;
    struct slice path =
        names->is_for_pipe && looks_like_json_path(name) ? name : look_up(&names->paths, name);
    ret->source = FROM_PATH;
    if (path.data && json_path_parse(arena_copy(c->arena, path), c->arena, &ret->path))
        return 1;
    if (!path.data && !is_reserved && (names->is_for_pipe || !is_plain_name(name)))
        return 0;
    return error_set(c->error, EINVAL, "contains invalid placeholder %.*s", SLICE_ARGS(name));
}

/* Takes the placeholder that `*text` starts with, if it does. */
static int take_placeholder(struct compiler *c, struct slice *text) {
    size_t size = 1;
    while (size < text->size && text->data[size] != '>' && text->data[size] != '<')
        size++;
    if (*text->data != '<' || size == text->size || text->data[size] != '>')
        return 0;
    struct piece piece = {0};
    int r = resolve(c, slice_make(text->data + 1, size - 1), &piece);
    if (r <= 0)
        return r;
    size_t backslashes = 0;
    while (backslashes < c->outline.size &&
           c->outline.data[c->outline.size - 1 - backslashes] == '\\')
        backslashes++;
    c->has_open_escape |= backslashes % 2;
    slice_take(text, size + 1);
    piece.place = c->is_in_string ? PLACE_IN_STRING : PLACE_BARE;
    c->template->pieces[c->template->count++] = piece;
    c->string_has_placeholder = c->is_in_string;
    c->has_unquoted_text |= !c->is_in_string;
    buffer_add(&c->outline, c->is_in_string ? SLICE("x") : SLICE("null"));
    return 1;
}

static void take_literal(struct compiler *c, struct slice *text) {
    struct template *t = c->template;
    char byte = *text->data;
    bool is_escape = c->is_in_string && byte == '\\' && text->size > 1 && text->data[1] != '<';
    struct slice taken = slice_take(text, 1 + is_escape);
    buffer_add(&c->outline, taken);
    if (t->count > 0 && t->pieces[t->count - 1].source == FROM_LITERAL)
        t->pieces[t->count - 1].text.size += taken.size;
    else
        t->pieces[t->count++] = (struct piece){.text = taken};

    if (!c->is_in_string && !g_ascii_isspace(byte)) {
        c->has_placeholder_in_key |= byte == ':' && c->string_has_placeholder;
        c->has_unquoted_text |= byte != '"';
        c->string_has_placeholder = false;
    }
    c->is_in_string ^= byte == '"';
}

static int settle_places(struct compiler *c) {
    struct template *t = c->template;
    bool is_quoted =
        !c->has_unquoted_text && !c->is_in_string && slice_trim(buffer_slice(&c->outline)).size > 0;
    t->is_json = json_is_valid(buffer_slice(&c->outline));
    if (t->is_json && c->has_placeholder_in_key)
        return error_set(c->error, EINVAL, "has a placeholder in a key");
    if (!t->is_json && !is_quoted && !c->names->is_for_pipe)
        return error_set(c->error, EINVAL, "is neither JSON nor lines of text in double quotes");
    if (is_quoted && c->has_open_escape)
        return error_set(c->error, EINVAL, "has a lone backslash before a placeholder; double it");
    /* Alone in a pipe's, a string is the text that it holds. */
    t->is_json &= !c->names->is_for_pipe || t->count > 1 || t->pieces->source == FROM_LITERAL;
    for (struct piece *piece = t->pieces; piece < t->pieces + t->count; piece++) {
        piece->place = is_quoted ? PLACE_IN_QUOTES : t->is_json ? piece->place : PLACE_IN_TEXT;
        if (piece->source == FROM_PATH)
            piece->text = piece->place == PLACE_BARE ? SLICE("\"\"") : SLICE("");
    }
    return 0;
}

int template_compile(struct slice text, const struct template_names *names, struct arena *arena,
                     struct template **ret, struct error *error) {
    struct compiler c = {names, arena, error, .template = ARENA_NEW(arena, struct template, 1)};
    size_t count = 1;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '<' ? 2 : 0;
    c.template->pieces = ARENA_NEW(arena, struct piece, count);
    int r = 0;
    for (text = arena_copy(arena, text); r >= 0 && text.size > 0;) {
        r = *text.data == '<' ? take_placeholder(&c, &text) : 0;
        if (r == 0)
            take_literal(&c, &text);
    }
    r = MIN(r, 0) ?: settle_places(&c);
    buffer_free(&c.outline);
    *ret = c.template;
    return r;
}
