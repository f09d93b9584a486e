#include "broker/language/probe.h"

#include "broker/language/casing.h"

/* Each length of infix in use costs a pass over the value, so only powers of two up to this are. */
#define INFIX_BYTES_MAX 16

uint64_t probe_hash_value(const struct value *value) {
    if (value->type == VALUE_STRING)
        return hash_bytes(value->text, 0);
    if (value->type == VALUE_NUMBER)
        return hash_bytes(slice_make(&value->number, sizeof value->number), 1);
    return value->type;
}

static struct probe probe_text(enum probe_kind kind, struct slice text) {
    bool backwards = kind == PROBE_SUFFIX || kind == PROBE_FOLDED_SUFFIX;
    struct probe probe = {.kind = kind, .length = text.size};
    for (size_t i = 0; i < text.size; i++)
        probe.hash =
            probe_hash_step(probe.hash, hash_seed(), text.data[backwards ? text.size - 1 - i : i]);
    return probe;
}

static struct probe probe_folded(enum probe_kind kind, struct slice text) {
    AUTO_BUFFER folded = {0};
    casing_add_folded(&folded, text);
    if (kind == PROBE_FOLDED)
        return (struct probe){.kind = kind, .hash = hash_bytes(buffer_slice(&folded), 0)};
    return probe_text(kind, buffer_slice(&folded));
}

static size_t infix_bytes(struct slice piece) {
    size_t size = INFIX_BYTES_MAX;
    while (size > piece.size)
        size /= 2;
    return size;
}

/* A piece between stars is covered by infixes, of which the last two may overlap. */
static size_t piece_probe_count(const struct wildcard *wildcard, size_t index) {
    struct slice piece = wildcard->pieces[index];
    if (piece.size == 0 || index == 0 || index == wildcard->count - 1)
        return piece.size > 0;
    return (piece.size - 1) / infix_bytes(piece) + 1;
}

static struct probe probe_wildcard(const struct wildcard *wildcard, size_t index) {
    if (wildcard->count == 1) {
        struct value whole = {VALUE_STRING, .text = wildcard->pieces[0]};
        return (struct probe){.kind = PROBE_VALUE, .hash = probe_hash_value(&whole)};
    }
    for (size_t i = 0; i < wildcard->count; i++) {
        struct slice piece = wildcard->pieces[i];
        if (index >= piece_probe_count(wildcard, i)) {
            index -= piece_probe_count(wildcard, i);
            continue;
        }
        if (i == 0 || i == wildcard->count - 1)
            return probe_text(i == 0 ? PROBE_PREFIX : PROBE_SUFFIX, piece);
        size_t size = infix_bytes(piece);
        return probe_text(PROBE_INFIX,
                          slice_make(piece.data + MIN(index * size, piece.size - size), size));
    }
    return probe_text(PROBE_PREFIX, SLICE(""));
}

size_t term_probe_count(const struct term *term) {
    size_t count = 0;
    for (size_t i = 0; term->kind == TERM_WILDCARD && i < term->wildcard.count; i++)
        count += piece_probe_count(&term->wildcard, i);
    return MAX(count, 1);
}

struct probe term_probe(const struct term *term, size_t index) {
    switch (term->kind) {
    case TERM_LITERAL:
        return (struct probe){.kind = PROBE_VALUE, .hash = probe_hash_value(&term->literal)};
    case TERM_PREFIX:
        return probe_text(PROBE_PREFIX, term->text);
    case TERM_SUFFIX:
        return probe_text(PROBE_SUFFIX, term->text);
    case TERM_ANY_CASE:
        return probe_folded(PROBE_FOLDED, term->text);
    case TERM_ANY_CASE_PREFIX:
        return probe_folded(PROBE_FOLDED_PREFIX, term->text);
    case TERM_ANY_CASE_SUFFIX:
        return probe_folded(PROBE_FOLDED_SUFFIX, term->text);
    case TERM_WILDCARD:
        return probe_wildcard(&term->wildcard, index);
    case TERM_CIDR:
        return probe_text(PROBE_ADDRESS_PREFIX, term->text);
    case TERM_RANGE:
        return (struct probe){.kind = PROBE_RANGE, .range = term->range};
    default:
        return (struct probe){.kind = PROBE_ANY};
    }
}

unsigned probe_breadth(const struct probe *probe) {
    enum {
        WHOLE,
        AFFIX,
        INFIX,
        RANGE,
        ANYTHING
    };
    switch (probe->kind) {
    case PROBE_VALUE:
    case PROBE_FOLDED:
        return WHOLE;
    case PROBE_INFIX:
        return INFIX;
    case PROBE_RANGE:
        return probe->range.low == probe->range.high ? WHOLE : RANGE;
    default:
        return probe->length > 0 ? AFFIX : ANYTHING;
    }
}
