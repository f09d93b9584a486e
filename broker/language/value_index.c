#include "broker/language/value_index.h"

#include "broker/language/casing.h"
#include "broker/language/cidr.h"
#include "broker/language/interval_tree.h"

/* The watches on one hash, or on one range. */
struct target {
    GQueue watches;
    uint64_t scan; /* The last in which it was hit, and then how often and by which leaf. */
    uint32_t hits;
    uint32_t last_leaf;
    union {
        void *key;
        struct interval interval;
    };
};

struct length_in_use {
    uint32_t length;
    uint32_t uses;
};

struct value_index {
    GHashTable *targets;
    struct interval *ranges;
    uint32_t watch_count;
    uint32_t uses[PROBE_KINDS];
    struct buffer lengths[PROBE_KINDS_WITH_LENGTH]; /* In rising order. */
    uint64_t scans;
    struct buffer folded;
};

struct scan {
    struct value_index *index;
    uint32_t limit;
    void (*hit)(void *context, void *owner, uint32_t leaf);
    void *context;
    uint32_t leaf;
    GPtrArray *spent; /* Ranges that have met the limit. NULL if they stay in the tree. */
};

/* With more leaves than this, spent ranges are set aside for the rest of the scan. */
#define FEW_LEAVES 32

static void *key_for(enum probe_kind kind, uint32_t length, uint64_t hash) {
    uint64_t key =
        (hash + ((uint64_t)length << 8 | kind) * 0x9e3779b97f4a7c15) * 0xff51afd7ed558ccd;
    return (void *)(key ^ key >> 32); // NOLINT(performance-no-int-to-ptr)
}

static void count_use(struct value_index *index, const struct watch *watch, int change) {
    index->watch_count += change;
    index->uses[watch->kind] += change;
    if (watch->kind >= PROBE_KINDS_WITH_LENGTH)
        return;
    struct buffer *b = &index->lengths[watch->kind];
    size_t at = 0, count = VECTOR_COUNT(b, struct length_in_use);
    struct length_in_use *lengths = (void *)(buffer_reserve(b, sizeof *lengths) - b->size);
    while (at < count && lengths[at].length < watch->length)
        at++;
    if (at == count || lengths[at].length != watch->length) {
        memmove(lengths + at + 1, lengths + at, (count++ - at) * sizeof *lengths);
        lengths[at] = (struct length_in_use){watch->length, 0};
    }
    lengths[at].uses += change;
    if (lengths[at].uses == 0)
        memmove(lengths + at, lengths + at + 1, (--count - at) * sizeof *lengths);
    b->size = count * sizeof *lengths;
}

static struct target *target_for(struct value_index *index, const struct probe *probe) {
    if (probe->kind == PROBE_RANGE) {
        struct target *target = g_new0(struct target, 1);
        target->interval.range = probe->range;
        interval_tree_insert(&index->ranges, &target->interval);
        return target;
    }
    void *key = key_for(probe->kind, probe->length, probe->hash);
    struct target *target = g_hash_table_lookup(index->targets, key);
    if (!target) {
        target = g_new0(struct target, 1);
        target->key = key;
        g_hash_table_insert(index->targets, key, target);
    }
    return target;
}

void value_index_add(struct value_index **index, struct watch *watch, const struct probe *probe,
                     void *owner) {
    if (!*index) {
        *index = g_new0(struct value_index, 1);
        (*index)->targets = g_hash_table_new(NULL, NULL);
    }
    *watch = (struct watch){{.data = owner}, target_for(*index, probe), probe->kind, probe->length};
    g_queue_push_tail_link(&watch->target->watches, &watch->link);
    count_use(*index, watch, 1);
}

static void index_free(struct value_index *index) {
    g_hash_table_unref(index->targets);
    for (size_t i = 0; i < PROBE_KINDS_WITH_LENGTH; i++)
        buffer_free(&index->lengths[i]);
    buffer_free(&index->folded);
    g_free(index);
}

void value_index_remove(struct value_index **index, struct watch *watch) {
    struct target *target = watch->target;
    g_queue_unlink(&target->watches, &watch->link);
    if (target->watches.length == 0) {
        if (watch->kind == PROBE_RANGE)
            interval_tree_remove(&(*index)->ranges, &target->interval);
        else
            g_hash_table_remove((*index)->targets, target->key);
        g_free(target);
    }
    count_use(*index, watch, -1);
    if ((*index)->watch_count == 0)
        index_free(g_steal_pointer(index));
}

static void strike(struct scan *s, struct target *target) {
    if (target->scan != s->index->scans) {
        target->scan = s->index->scans;
        target->hits = 0;
    } else if (target->hits == s->limit || target->last_leaf == s->leaf) {
        return;
    }
    target->hits++;
    target->last_leaf = s->leaf;
    for (const GList *link = target->watches.head; link; link = link->next)
        s->hit(s->context, link->data, s->leaf);
}

static void look_up(struct scan *s, enum probe_kind kind, uint32_t length, uint64_t hash) {
    struct target *target = g_hash_table_lookup(s->index->targets, key_for(kind, length, hash));
    if (target)
        strike(s, target);
}

static void scan_affixes(struct scan *s, enum probe_kind kind, struct slice text) {
    const struct buffer *b = &s->index->lengths[kind];
    const struct length_in_use *lengths = VECTOR_ITEMS(b, struct length_in_use);
    bool backwards = kind == PROBE_SUFFIX || kind == PROBE_FOLDED_SUFFIX;
    uint64_t base = hash_seed(), hash = 0;
    for (size_t i = 0, done = 0;
         i < VECTOR_COUNT(b, struct length_in_use) && lengths[i].length <= text.size; i++) {
        for (; done < lengths[i].length; done++)
            hash = probe_hash_step(hash, base, text.data[backwards ? text.size - 1 - done : done]);
        look_up(s, kind, done, hash);
    }
}

static void scan_infixes(struct scan *s, uint32_t length, struct slice text) {
    uint64_t base = hash_seed(), hash = 0, oldest_weight = 1;
    for (size_t i = 0; i < text.size; i++) {
        hash = probe_hash_step(hash, base, text.data[i]);
        if (i < length)
            oldest_weight *= base;
        else
            hash -= oldest_weight * (uint8_t)text.data[i - length];
        if (i + 1 >= length)
            look_up(s, PROBE_INFIX, length, hash);
    }
}

static void scan_text(struct scan *s, struct slice text) {
    struct value_index *index = s->index;
    if (index->uses[PROBE_PREFIX])
        scan_affixes(s, PROBE_PREFIX, text);
    if (index->uses[PROBE_SUFFIX])
        scan_affixes(s, PROBE_SUFFIX, text);
    const struct buffer *infixes = &index->lengths[PROBE_INFIX];
    for (size_t i = 0; i < VECTOR_COUNT(infixes, struct length_in_use); i++)
        scan_infixes(s, VECTOR_ITEMS(infixes, struct length_in_use)[i].length, text);
    if (index->uses[PROBE_ADDRESS_PREFIX])
        scan_affixes(s, PROBE_ADDRESS_PREFIX, cidr_spell_address(text));
    if (index->uses[PROBE_FOLDED] || index->uses[PROBE_FOLDED_PREFIX] ||
        index->uses[PROBE_FOLDED_SUFFIX]) {
        casing_add_folded(&index->folded, text);
        struct slice folded = buffer_slice(&index->folded);
        look_up(s, PROBE_FOLDED, 0, hash_bytes(folded, 0));
        scan_affixes(s, PROBE_FOLDED_PREFIX, folded);
        scan_affixes(s, PROBE_FOLDED_SUFFIX, folded);
        vector_clear(&index->folded);
    }
}

static void strike_range(void *context, struct interval *interval) {
    struct scan *s = context;
    struct target *target = CONTAINER_OF(interval, struct target, interval);
    strike(s, target);
    if (s->spent && target->hits == s->limit)
        g_ptr_array_add(s->spent, interval);
}

static void scan_number(struct scan *s, double number) {
    guint before = s->spent ? s->spent->len : 0;
    interval_tree_search(s->index->ranges, number, strike_range, s);
    for (guint i = before; s->spent && i < s->spent->len; i++)
        interval_tree_remove(&s->index->ranges, s->spent->pdata[i]);
}

void value_index_scan(struct value_index *index, const struct document *document,
                      struct leaf_list leaves, uint32_t limit,
                      void (*hit)(void *context, void *owner, uint32_t leaf), void *context) {
    g_autoptr(GPtrArray) spent =
        index->ranges && leaves.end - leaves.at > FEW_LEAVES ? g_ptr_array_new() : NULL;
    struct scan s = {index, limit, hit, context, .spent = spent};
    index->scans++;
    for (; leaves.at < leaves.end; leaves.at++) {
        s.leaf = *leaves.at;
        const struct value *value = &document_leaf(document, s.leaf)->value;
        if (index->uses[PROBE_ANY])
            look_up(&s, PROBE_ANY, 0, 0);
        if (index->uses[PROBE_VALUE])
            look_up(&s, PROBE_VALUE, 0, probe_hash_value(value));
        if (value->type == VALUE_STRING)
            scan_text(&s, value->text);
        else if (value->type == VALUE_NUMBER)
            scan_number(&s, value->number);
    }
    for (guint i = 0; spent && i < spent->len; i++)
        interval_tree_insert(&index->ranges, spent->pdata[i]);
}
