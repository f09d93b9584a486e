#include "broker/language/casing.h"

/* No later plane has letters with case. */
#define CASED_END 0x20000
/* Three characters and a terminator. */
#define FORM_BYTES 16

struct forms {
    char lower[FORM_BYTES];
    char upper[FORM_BYTES];
    char folded[FORM_BYTES];
};

/* GLib gives a case to letters only. These are a mark, Roman numerals and circled letters. */
static const struct {
    gunichar upper, lower, count;
} non_letters[] = {{0x399, 0x345, 1}, {0x2160, 0x2170, 16}, {0x24b6, 0x24d0, 26}};

static void add_lower(GString *out, gunichar c) {
    if (c == 0x130) { /* The one character whose lower case is longer. */
        g_string_append(out, "i\u0307");
        return;
    }
    gunichar lower = g_unichar_tolower(c);
    for (size_t i = 0; lower == c && i < G_N_ELEMENTS(non_letters); i++)
        if (c - non_letters[i].upper < non_letters[i].count)
            lower = c - non_letters[i].upper + non_letters[i].lower;
    g_string_append_unichar(out, lower);
}

static void add_upper(GString *out, gunichar c) {
    for (size_t i = 0; i < G_N_ELEMENTS(non_letters); i++) {
        if (c - non_letters[i].lower < non_letters[i].count) {
            g_string_append_unichar(out, c - non_letters[i].lower + non_letters[i].upper);
            return;
        }
    }
    /* The locale has a say about ASCII's i, but about no other lone character. */
    if (c < 0x80) {
        g_string_append_c(out, g_ascii_toupper((char)c));
        return;
    }
    char text[8];
    g_autofree char *upper = g_utf8_strup(text, g_unichar_to_utf8(c, text));
    g_string_append(out, upper);
}

static void convert(char to[FORM_BYTES], const char *from, void (*add)(GString *, gunichar)) {
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *at = from; *at; at = g_utf8_next_char(at))
        add(out, g_utf8_get_char(at));
    g_strlcpy(to, out->str, FORM_BYTES);
}

static bool may_have_case(gunichar c) {
    for (size_t i = 0; i < G_N_ELEMENTS(non_letters); i++)
        if (c - non_letters[i].lower < non_letters[i].count ||
            c - non_letters[i].upper < non_letters[i].count)
            return true;
    return g_unichar_islower(c) || g_unichar_isupper(c) || g_unichar_istitle(c);
}

/* GLib's conversions allocate, so they are all made once. */
static void *tabulate(void *unused) {
    GHashTable *table = g_hash_table_new(NULL, NULL);
    for (gunichar c = 0x80; c < CASED_END; c++) {
        if (!may_have_case(c))
            continue;
        char text[8] = {0};
        g_unichar_to_utf8(c, text);
        struct forms *forms = g_new(struct forms, 1);
        convert(forms->lower, text, add_lower);
        convert(forms->upper, text, add_upper);
        convert(forms->folded, forms->lower, add_upper);
        convert(forms->folded, forms->folded, add_lower);
        g_hash_table_insert(table, GUINT_TO_POINTER(c), forms); // NOLINT(performance-no-int-to-ptr)
    }
    return table;
}

/* For a character beyond ASCII. NULL if it has no case. */
static const struct forms *forms_of(struct slice character) {
    static GOnce once = G_ONCE_INIT;
    GHashTable *table = g_once(&once, tabulate, NULL);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return g_hash_table_lookup(table, GUINT_TO_POINTER(g_utf8_get_char(character.data)));
}

static struct slice take_character(struct slice *text, bool from_end) {
    if (!from_end)
        return slice_take(text, g_utf8_next_char(text->data) - text->data);
    const char *end = text->data + text->size;
    const char *start = g_utf8_prev_char(end);
    text->size = start - text->data;
    return slice_make(start, end - start);
}

static bool take_exactly(struct slice *value, struct slice form, bool from_end) {
    if (form.size > value->size ||
        memcmp(value->data + (from_end ? value->size - form.size : 0), form.data, form.size) != 0)
        return false;
    value->data += from_end ? 0 : form.size;
    value->size -= form.size;
    return true;
}

/* No form of a character begins or ends with another of its forms, so nothing needs undoing. */
static bool take(struct slice *value, struct slice text, bool from_end) {
    while (text.size > 0) {
        struct slice character = take_character(&text, from_end);
        if (take_exactly(value, character, from_end))
            continue;
        if (character.size == 1) {
            char other = (char)(character.data[0] ^ ('a' ^ 'A'));
            if (!g_ascii_isalpha(other) || !take_exactly(value, slice_make(&other, 1), from_end))
                return false;
            continue;
        }
        const struct forms *forms = forms_of(character);
        if (!forms || !(take_exactly(value, slice_from_string(forms->lower), from_end) ||
                        take_exactly(value, slice_from_string(forms->upper), from_end)))
            return false;
    }
    return true;
}

bool casing_take_prefix(struct slice *value, struct slice text) {
    return take(value, text, false);
}

bool casing_has_suffix(struct slice value, struct slice text) {
    return take(&value, text, true);
}

struct slice casing_take_folded(struct slice *text) {
    static const char lower[] = "abcdefghijklmnopqrstuvwxyz";
    struct slice character = take_character(text, false);
    char c = character.data[0];
    if (character.size == 1)
        return c >= 'A' && c <= 'Z' ? slice_make(&lower[c - 'A'], 1) : character;
    const struct forms *forms = forms_of(character);
    return forms ? slice_from_string(forms->folded) : character;
}

void casing_add_folded(struct buffer *out, struct slice text) {
    while (text.size > 0) {
        if ((uint8_t)text.data[0] < 0x80) {
            char c = slice_take(&text, 1).data[0];
            buffer_add_byte(out, (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c));
        } else {
            buffer_add(out, casing_take_folded(&text));
        }
    }
}
