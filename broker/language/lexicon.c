#include "broker/language/lexicon.h"

#include "broker/language/casing.h"

/* Fewer are tried in turn just as quickly. Ignoring case costs more for each. */
#define ITEMS_MIN 9
#define ANY_CASE_ITEMS_MIN 3

struct word {
    struct slice key;
    const struct term *term;
};

struct lexicon {
    enum term_kind kind;
    size_t count;
    struct word words[];
};

/* The next bytes of a key, taken from text that is not empty. */
static struct slice take_key(enum term_kind kind, struct slice *text) {
    if (kind == TERM_ANY_CASE)
        return casing_take_folded(text);
    return kind == TERM_SUFFIX ? slice_make(text->data + --text->size, 1) : slice_take(text, 1);
}

static int compare_words(const void *left, const void *right) {
    const struct word *a = left, *b = right;
    int order = slice_compare(a->key, b->key);
    if (order != 0)
        return order;
    return a->term->kind == TERM_WILDCARD
               ? wildcards_compare(&a->term->wildcard, &b->term->wildcard)
               : slice_compare(a->term->text, b->term->text);
}

const struct lexicon *lexicon_new(struct arena *arena, const struct term *items, size_t count) {
    enum term_kind kind = items[0].kind;
    if (kind == TERM_LITERAL || count < (kind == TERM_ANY_CASE ? ANY_CASE_ITEMS_MIN : ITEMS_MIN))
        return NULL;
    struct lexicon *l = arena_alloc(arena, sizeof *l + count * sizeof *l->words);
    *l = (struct lexicon){kind, 1};
    AUTO_BUFFER key = {0};
    for (size_t i = 0; i < count; i++) {
        struct slice text = l->kind == TERM_WILDCARD ? items[i].wildcard.pieces[0] : items[i].text;
        for (key.size = 0; text.size > 0;)
            buffer_add(&key, take_key(l->kind, &text));
        l->words[i] = (struct word){arena_copy(arena, buffer_slice(&key)), &items[i]};
    }
    qsort(l->words, count, sizeof *l->words, compare_words);
    for (size_t i = 1; i < count; i++)
        if (compare_words(&l->words[l->count - 1], &l->words[i]) != 0)
            l->words[l->count++] = l->words[i];
    return l;
}

/* The first word whose key has `byte` or more at that depth. The keys agree before it. */
static const struct word *seek(const struct word *low, const struct word *high, size_t depth,
                               unsigned byte) {
    while (low < high) {
        const struct word *middle = low + (high - low) / 2;
        if ((uint8_t)middle->key.data[depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool lexicon_passes(const struct lexicon *l, const struct value *value) {
    if (value->type != VALUE_STRING)
        return false;
    const struct word *low = l->words, *high = low + l->count;
    struct slice rest = value->text, next = {0};
    for (size_t depth = 0; low < high; depth++) {
        bool ended = rest.size == 0 && next.size == 0;
        for (; low < high && low->key.size == depth; low++)
            if ((ended || l->kind != TERM_ANY_CASE) && terms_pass(TERM_ALONE(low->term), value))
                return true;
        if (ended)
            break;
        if (next.size == 0)
            next = take_key(l->kind, &rest);
        unsigned byte = (uint8_t)slice_take(&next, 1).data[0];
        low = seek(low, high, depth, byte);
        high = seek(low, high, depth, byte + 1);
    }
    return false;
}
