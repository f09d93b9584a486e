#include "broker/language/sieve.h"

#include "broker/language/value_index.h"

/* For this few, an index saves nothing. */
#define FEW_TERMS 8
/* Bounds on memory. Whatever they leave out is tested leaf by leaf. */
#define HAULS_MAX 200000
#define CAUGHT_LEAVES_MAX 4000000
#define KEPT_BYTES_MAX (16 * MiB)

/* Conditions with the same path and text share their answer. */
struct question {
    const struct path *path;
    const struct condition *condition;
    enum {
        OPEN,
        NONE_PASS,
        SOME_PASS,
        LISTED
    } state;
    struct buffer passing;
};

/* The leaves that meet a probe. If there are `haul_limit`, more may have got away. */
struct haul {
    struct haul_key {
        const struct path *path;
        struct probe probe;
    } key;
    struct watch watch;
    struct buffer leaves;
};

static guint hash_question(const void *key) {
    const struct question *q = key;
    return hash_bytes(q->condition->text, (uintptr_t)q->path);
}

static gboolean questions_equal(const void *left, const void *right) {
    const struct question *a = left, *b = right;
    return a->path == b->path && slice_equal(a->condition->text, b->condition->text);
}

static void question_free(void *question) {
    buffer_free(&((struct question *)question)->passing);
    g_free(question);
}

static struct slice key_bytes(const void *key) {
    return slice_make(key, sizeof(struct haul_key));
}

static guint hash_haul(const void *key) {
    return hash_bytes(key_bytes(key), 0);
}

static gboolean hauls_equal(const void *a, const void *b) {
    return slice_equal(key_bytes(a), key_bytes(b));
}

static struct question *find_question(const struct sieve *sieve, const struct path *path,
                                      const struct condition *condition) {
    if (!sieve->questions || path->leaf_count <= SIEVE_FEW_LEAVES)
        return NULL;
    return g_hash_table_lookup(sieve->questions,
                               &(struct question){.path = path, .condition = condition});
}

void sieve_expect(struct sieve *sieve, const struct event_pattern *pattern,
                  struct path *const *paths) {
    for (size_t i = 0; i < pattern->condition_count; i++) {
        const struct condition *condition = &pattern->conditions[i];
        const struct path *path = paths[condition->field];
        if (path->leaf_count <= SIEVE_FEW_LEAVES || find_question(sieve, path, condition))
            continue;
        if (!sieve->questions)
            sieve->questions =
                g_hash_table_new_full(hash_question, questions_equal, question_free, NULL);
        struct question question = {.path = path, .condition = condition};
        g_hash_table_add(sieve->questions, g_memdup2(&question, sizeof question));
        sieve->term_count += condition->terms.count;
    }
}

static void set_hauls(struct sieve *sieve, const struct path *path, const struct term *term) {
    for (size_t i = 0; i < term_probe_count(term); i++) {
        struct haul_key key = {path, term_probe(term, i)};
        if (g_hash_table_size(sieve->hauls) == HAULS_MAX ||
            g_hash_table_contains(sieve->hauls, &key))
            continue;
        struct haul *haul = g_new0(struct haul, 1);
        haul->key = key;
        g_hash_table_add(sieve->hauls, haul);
        struct value_index *index = g_hash_table_lookup(sieve->indexes, path);
        value_index_add(&index, &haul->watch, &key.probe, haul);
        g_hash_table_insert(sieve->indexes, (void *)path, index);
    }
}

static void keep_leaf(void *context, void *owner, uint32_t leaf) {
    struct haul *haul = owner;
    *VECTOR_PUSH(&haul->leaves, uint32_t) = leaf;
}

void sieve_prepare(struct sieve *sieve, const struct document *document) {
    if (sieve->term_count <= FEW_TERMS)
        return;
    sieve->hauls = g_hash_table_new(hash_haul, hauls_equal);
    sieve->indexes = g_hash_table_new(NULL, NULL);
    GHashTableIter all;
    g_hash_table_iter_init(&all, sieve->questions);
    for (void *item; g_hash_table_iter_next(&all, &item, NULL);) {
        const struct question *q = item;
        for (size_t i = 0; i < q->condition->terms.count; i++)
            set_hauls(sieve, q->path, &q->condition->terms.items[i]);
    }
    sieve->haul_limit = CAUGHT_LEAVES_MAX / g_hash_table_size(sieve->hauls);
    g_hash_table_iter_init(&all, sieve->indexes);
    for (void *path, *index; g_hash_table_iter_next(&all, &path, &index);)
        value_index_scan(index, document, document_leaves_at(document, path), sieve->haul_limit,
                         keep_leaf, NULL);
}

void sieve_clear(struct sieve *sieve) {
    if (sieve->hauls) {
        GHashTableIter all;
        g_hash_table_iter_init(&all, sieve->hauls);
        for (void *item; g_hash_table_iter_next(&all, &item, NULL);) {
            struct haul *haul = item;
            struct value_index *index = g_hash_table_lookup(sieve->indexes, haul->key.path);
            value_index_remove(&index, &haul->watch);
            buffer_free(&haul->leaves);
            g_free(haul);
        }
        g_hash_table_unref(sieve->hauls);
        g_hash_table_unref(sieve->indexes);
    }
    if (sieve->questions)
        g_hash_table_unref(sieve->questions);
    *sieve = (struct sieve){0};
}

/* Appends the leaves that pass to `out`, or without that stops at the first. True if any does. */
static bool test_leaves(struct sieve *sieve, const struct document *document,
                        struct leaf_list leaves, const struct terms *terms, struct buffer *out) {
    sieve->tests += out ? leaves.end - leaves.at : 0;
    bool any = false;
    for (; leaves.at < leaves.end && (out || !any); leaves.at++) {
        if (!terms_pass(terms, &document_leaf(document, *leaves.at)->value))
            continue;
        any = true;
        if (out)
            *VECTOR_PUSH(out, uint32_t) = *leaves.at;
    }
    return any;
}

/* Gives the fewest caught leaves that a term needs. False if others might pass it too. */
static bool find_haul(const struct sieve *sieve, const struct path *path, const struct term *term,
                      struct leaf_list *ret) {
    const struct haul *best = NULL;
    for (size_t i = 0; sieve->hauls && i < term_probe_count(term); i++) {
        const struct haul *haul =
            g_hash_table_lookup(sieve->hauls, &(struct haul_key){path, term_probe(term, i)});
        if (haul && (!best || haul->leaves.size < best->leaves.size))
            best = haul;
    }
    size_t count = best ? VECTOR_COUNT(&best->leaves, uint32_t) : 0;
    const uint32_t *leaves = count ? VECTOR_ITEMS(&best->leaves, uint32_t) : &sieve->haul_limit;
    *ret = (struct leaf_list){leaves, leaves + count};
    return best && count < sieve->haul_limit;
}

static int compare_leaves(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void sort_and_drop_repeats(struct buffer *list) {
    vector_sort(list, sizeof(uint32_t), compare_leaves);
    uint32_t *leaves = VECTOR_ITEMS(list, uint32_t);
    size_t kept = 0;
    for (size_t i = 0; i < VECTOR_COUNT(list, uint32_t); i++)
        if (kept == 0 || leaves[kept - 1] != leaves[i])
            leaves[kept++] = leaves[i];
    list->size = kept * sizeof *leaves;
}

/* As test_leaves(), with an empty `out`. */
static bool answer(struct sieve *sieve, const struct document *document, const struct question *q,
                   struct buffer *out) {
    const struct terms *terms = &q->condition->terms;
    bool complete = true, any = false;
    size_t tested = 0;
    for (size_t i = 0; i < terms->count && (out ? complete : !any); i++) {
        struct leaf_list caught;
        complete &= find_haul(sieve, q->path, &terms->items[i], &caught);
        /* Terms that overlap could catch each leaf many times. */
        tested += caught.end - caught.at;
        complete &= tested <= q->path->leaf_count;
        any |= (complete || !out) &&
               test_leaves(sieve, document, caught, TERM_ALONE(&terms->items[i]), out);
    }
    if (complete && out && terms->count > 1)
        sort_and_drop_repeats(out);
    if (complete || (any && !out))
        return any;
    if (out)
        out->size = 0;
    return test_leaves(sieve, document, document_leaves_at(document, q->path), terms, out);
}

bool sieve_any(struct sieve *sieve, const struct document *document, const struct path *path,
               const struct condition *condition) {
    struct question *q = find_question(sieve, path, condition);
    if (!q)
        return test_leaves(sieve, document, document_leaves_at(document, path), &condition->terms,
                           NULL);
    if (q->state == OPEN)
        q->state = answer(sieve, document, q, NULL) ? SOME_PASS : NONE_PASS;
    return q->state == LISTED ? q->passing.size > 0 : q->state == SOME_PASS;
}

void sieve_list(struct sieve *sieve, const struct document *document, const struct path *path,
                const struct condition *condition, struct buffer *out) {
    struct question *q = find_question(sieve, path, condition);
    if (!q) {
        test_leaves(sieve, document, document_leaves_at(document, path), &condition->terms, out);
        return;
    }
    if (q->state == LISTED || q->state == NONE_PASS) {
        buffer_add(out, buffer_slice(&q->passing));
        return;
    }
    answer(sieve, document, q, &q->passing);
    buffer_add(out, buffer_slice(&q->passing));
    if (sieve->kept_bytes + q->passing.size > KEPT_BYTES_MAX) {
        buffer_free(&q->passing);
        return;
    }
    sieve->kept_bytes += q->passing.size;
    q->state = LISTED;
}
