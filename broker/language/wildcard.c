#include "broker/language/wildcard.h"

#include "broker/language/hash.h"
#include "broker/language/vector.h"

int wildcard_parse(struct arena *arena, struct slice text, struct wildcard *ret,
                   struct error *error) {
    size_t stars = 0;
    for (size_t i = 0; i < text.size; i++)
        stars += text.data[i] == '*';
    struct slice *pieces = ARENA_NEW(arena, struct slice, stars + 1);
    char *out = arena_alloc(arena, text.size + 1);
    struct slice *piece = pieces;
    piece->data = out;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        bool star_follows = i + 1 < text.size && text.data[i + 1] == '*';
        if (c == '*') {
            if (star_follows)
                return error_set(error, EINVAL, "Consecutive wildcard characters at pos %zu",
                                 i + 1);
            (++piece)->data = out;
            continue;
        }
        if (c == '\\') {
            if (!star_follows && (i + 1 == text.size || text.data[i + 1] != '\\'))
                return error_set(error, EINVAL, "Invalid escape character at pos %zu", i + 1);
            c = text.data[++i];
        }
        *out++ = c;
        piece->size++;
    }
    *ret = (struct wildcard){pieces, piece - pieces + 1};
    return 0;
}

bool wildcard_matches(const struct wildcard *wildcard, struct slice value) {
    struct slice head = wildcard->pieces[0], tail = wildcard->pieces[wildcard->count - 1];
    if (wildcard->count == 1)
        return slice_equal(value, head);
    if (value.size < head.size + tail.size || !slice_starts_with(value, head) ||
        !slice_equal(slice_make(value.data + value.size - tail.size, tail.size), tail))
        return false;
    slice_take(&value, head.size);
    value.size -= tail.size;
    /* The earliest place for a piece leaves the most room for the rest. */
    for (size_t i = 1; i + 1 < wildcard->count; i++) {
        struct slice piece = wildcard->pieces[i];
        const char *at = memmem(value.data, value.size, piece.data, piece.size);
        if (!at)
            return false;
        slice_take(&value, at - value.data + piece.size);
    }
    return true;
}

int wildcards_compare(const struct wildcard *a, const struct wildcard *b) {
    int order = COMPARE(a->count, b->count);
    for (size_t i = 0; order == 0 && i < a->count; i++)
        order = slice_compare(a->pieces[i], b->pieces[i]);
    return order;
}

/* For complexity, the wildcards are laid end to end as symbols: | START | byte or STAR ... |. A
 * position is live if the value so far matches its wildcard up to and including that symbol. */
enum {
    STAR = 256,
    START,
    OTHER_BYTE
};

struct exploration {
    struct buffer symbols; /* int */
    GHashTable *seen;      /* GBytes, each a set of live positions in rising order */
    GPtrArray *pending;
};

static void lay_out(struct buffer *symbols, const struct wildcard *wildcard) {
    for (size_t i = 0; i < wildcard->count; i++) {
        *VECTOR_PUSH(symbols, int) = i == 0 ? START : STAR;
        for (size_t j = 0; j < wildcard->pieces[i].size; j++)
            *VECTOR_PUSH(symbols, int) = (uint8_t)wildcard->pieces[i].data[j];
    }
}

/* Adds a position, and the star after it, since a star may match nothing. */
static void enliven(struct buffer *live, const int *symbols, uint32_t position) {
    for (uint32_t at = position; at == position || symbols[at] == STAR; at++) {
        size_t count = VECTOR_COUNT(live, uint32_t);
        if (count == 0 || VECTOR_ITEMS(live, uint32_t)[count - 1] < at)
            *VECTOR_PUSH(live, uint32_t) = at;
    }
}

/* False if reading `byte` leaves too many positions live. */
static bool step(struct exploration *x, const uint32_t *live, size_t count, int byte) {
    const int *symbols = VECTOR_ITEMS(&x->symbols, int);
    AUTO_BUFFER next = {0};
    for (size_t i = 0; i < count; i++) {
        if (symbols[live[i]] == STAR)
            enliven(&next, symbols, live[i]);
        if (symbols[live[i] + 1] == byte)
            enliven(&next, symbols, live[i] + 1);
    }
    if (VECTOR_COUNT(&next, uint32_t) > WILDCARD_COMPLEXITY_MAX)
        return false;
    g_autoptr(GBytes) set = g_bytes_new(next.data, next.size);
    if (!g_hash_table_contains(x->seen, set)) {
        g_hash_table_add(x->seen, g_bytes_ref(set));
        g_ptr_array_add(x->pending, set);
    }
    return true;
}

static bool step_every_way(struct exploration *x, const uint32_t *live, size_t count) {
    const int *symbols = VECTOR_ITEMS(&x->symbols, int);
    for (size_t i = 0; i < count; i++)
        if (symbols[live[i] + 1] < STAR && !step(x, live, count, symbols[live[i] + 1]))
            return false;
    return step(x, live, count, OTHER_BYTE);
}

bool wildcards_are_too_complex(const struct wildcard *wildcards, size_t count) {
    g_autoptr(GHashTable) seen = hash_table_of_bytes(NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    struct exploration x = {.seen = seen, .pending = pending};
    for (size_t i = 0; i < count; i++) {
        size_t twin = 0;
        while (wildcards_compare(&wildcards[twin], &wildcards[i]) != 0)
            twin++;
        if (twin == i)
            lay_out(&x.symbols, &wildcards[i]);
    }
    size_t end = VECTOR_COUNT(&x.symbols, int);
    *VECTOR_PUSH(&x.symbols, int) = START;

    AUTO_BUFFER first = {0};
    for (uint32_t at = 0; at < end; at++)
        if (VECTOR_ITEMS(&x.symbols, int)[at] == START)
            enliven(&first, VECTOR_ITEMS(&x.symbols, int), at);
    bool simple =
        step_every_way(&x, VECTOR_ITEMS(&first, uint32_t), VECTOR_COUNT(&first, uint32_t));
    for (size_t i = 0; simple && i < pending->len; i++) {
        size_t size;
        const uint32_t *live = g_bytes_get_data(pending->pdata[i], &size);
        simple = step_every_way(&x, live, size / sizeof *live);
    }
    buffer_free(&x.symbols);
    return !simple;
}
