#include "broker/language/veto.h"

#include "broker/language/hash.h"

/* More leaves are left to the judge, whose sieve is made for them. */
#define LEAVES_MAX 16

static const struct condition *condition_of(const struct listing *listing,
                                            const struct veto *veto) {
    return &listing->patterns[veto->part]->conditions[veto->condition];
}

static size_t veto_count(const struct condition *condition) {
    const struct terms *terms = &condition->terms;
    if (terms->count == 1 && terms->items[0].kind == TERM_ANYTHING_BUT && !condition->may_be_absent)
        return terms->items[0].excluded.count;
    return terms->count == 0;
}

/* NULL if any leaf is a veto. */
static const struct term *excluded_term(const struct condition *condition, size_t item) {
    return condition->terms.count ? &condition->terms.items[0].excluded.items[item] : NULL;
}

static void add_term(struct buffer *out, const struct term *term) {
    buffer_add_byte(out, (char)term->kind);
    if (term->kind == TERM_LITERAL) {
        const struct value *value = &term->literal;
        buffer_add_byte(out, (char)value->type);
        buffer_add(out, value->type == VALUE_STRING
                            ? value->text
                            : slice_make(&value->number, sizeof value->number));
    } else if (term->kind == TERM_WILDCARD) {
        for (size_t i = 0; i < term->wildcard.count; i++) {
            buffer_add_byte(out, '\xff'); /* Never part of UTF-8. */
            buffer_add(out, term->wildcard.pieces[i]);
        }
    } else {
        buffer_add(out, term->text);
    }
}

GBytes *veto_identity(const struct listing *listing, const struct veto *veto) {
    const struct condition *condition = condition_of(listing, veto);
    const struct term *term = excluded_term(condition, veto->item);
    AUTO_BUFFER bytes = {0};
    *VECTOR_PUSH(&bytes, path_ref) = listing->paths[veto->part][condition->field];
    if (term)
        add_term(&bytes, term);
    return g_bytes_new(bytes.data, bytes.size);
}

static size_t slot_of(const struct listing *listing, const struct veto *veto) {
    g_autoptr(GBytes) identity = veto_identity(listing, veto);
    return hash_of_gbytes(identity) % VETO_TALLY_SLOTS;
}

void veto_tally_count(struct veto_tally *tally, const struct listing *listing, int change) {
    for (struct veto v = {0}; v.part < MATCHER_PARTS; v.part++) {
        const struct event_pattern *pattern = listing->patterns[v.part];
        for (v.condition = 0; pattern && v.condition < pattern->condition_count; v.condition++)
            for (v.item = 0; v.item < veto_count(condition_of(listing, &v)); v.item++)
                tally->counts[slot_of(listing, &v)] += change;
    }
}

void veto_consider(const struct veto_tally *tally, const struct listing *listing, uint16_t part,
                   uint16_t condition, struct veto *best) {
    struct veto v = {.part = part, .condition = condition};
    for (; v.item < veto_count(condition_of(listing, &v)); v.item++) {
        v.popularity = tally->counts[slot_of(listing, &v)];
        if (v.popularity > best->popularity)
            *best = v;
    }
}

bool veto_applies(const struct listing *listing, const struct veto *veto,
                  const struct document *document) {
    const struct condition *condition = condition_of(listing, veto);
    const struct path *path = listing->paths[veto->part][condition->field];
    const struct term *term = excluded_term(condition, veto->item);
    if (!term)
        return path->leaf_count > 0 && !path->nested;
    if (path->leaf_count > LEAVES_MAX)
        return false;
    for (struct leaf_list list = document_leaves_at(document, path); list.at < list.end; list.at++)
        if (!terms_pass(TERM_ALONE(term), &document_leaf(document, *list.at)->value))
            return false;
    return true;
}
