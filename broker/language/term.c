#include "broker/language/term.h"

#include "broker/language/casing.h"
#include "broker/language/cidr.h"
#include "broker/language/lexicon.h"

int values_compare(const struct value *a, const struct value *b) {
    if (a->type != b->type)
        return COMPARE(a->type, b->type);
    if (a->type == VALUE_STRING)
        return slice_compare(a->text, b->text);
    return a->type == VALUE_NUMBER ? COMPARE(a->number, b->number) : 0;
}

static int compare_terms(const void *left, const void *right) {
    const struct term *a = left, *b = right;
    if (a->kind == TERM_LITERAL && b->kind == TERM_LITERAL)
        return values_compare(&a->literal, &b->literal);
    return COMPARE(a->kind, b->kind);
}

struct terms terms_arrange(struct term *items, size_t count) {
    qsort(items, count, sizeof *items, compare_terms);
    struct terms terms = {.items = items, .count = count};
    while (terms.literal_count < count && items[terms.literal_count].kind == TERM_LITERAL)
        terms.literal_count++;
    return terms;
}

static bool text_passes(const struct term *term, struct slice text) {
    switch (term->kind) {
    case TERM_PREFIX:
        return slice_starts_with(text, term->text);
    case TERM_SUFFIX:
        slice_take(&text, text.size - MIN(text.size, term->text.size));
        return slice_equal(text, term->text);
    case TERM_ANY_CASE:
        return casing_take_prefix(&text, term->text) && text.size == 0;
    case TERM_ANY_CASE_PREFIX:
        return casing_take_prefix(&text, term->text);
    case TERM_ANY_CASE_SUFFIX:
        return casing_has_suffix(text, term->text);
    case TERM_WILDCARD:
        return wildcard_matches(&term->wildcard, text);
    case TERM_CIDR:
        return slice_starts_with(cidr_spell_address(text), term->text);
    default:
        g_assert_not_reached();
    }
}

static bool operator_passes(const struct term *term, const struct value *value) {
    switch (term->kind) {
    case TERM_EXISTS:
        return true;
    case TERM_ANYTHING_BUT:
        return term->lexicon ? !lexicon_passes(term->lexicon, value)
                             : !terms_pass(&term->excluded, value);
    case TERM_RANGE:
        return value->type == VALUE_NUMBER && value->number >= term->range.low &&
               value->number <= term->range.high;
    default:
        return value->type == VALUE_STRING && text_passes(term, value->text);
    }
}

bool terms_pass(const struct terms *terms, const struct value *value) {
    for (size_t low = 0, high = terms->literal_count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = values_compare(value, &terms->items[middle].literal);
        if (order == 0)
            return true;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    for (size_t i = terms->literal_count; i < terms->count; i++)
        if (operator_passes(&terms->items[i], value))
            return true;
    return false;
}
