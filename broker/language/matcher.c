#include "broker/language/matcher.h"

#include "broker/language/hash.h"
#include "broker/language/judge.h"
#include "broker/language/shortlist.h"

#define PREFETCH_AHEAD 4

/* Entries whose patterns have the same texts, which are judged as one. The listing borrows the
 * first entry's patterns. */
struct twins {
    struct listing listing;
    GQueue entries;
};

struct matcher_entry {
    GList link; /* Its data is the owner. */
    struct twins *twins;
    const struct event_pattern *patterns[MATCHER_PARTS];
};

struct matcher {
    struct path roots[MATCHER_PARTS];
    GHashTable *twins; /* A set of their listings. */
    struct shortlist *shortlist;
    struct document document;
    struct buffer candidates;
    struct judge judge;
};

static struct slice text_of(const void *listing, size_t part) {
    const struct event_pattern *pattern = ((const struct listing *)listing)->patterns[part];
    return pattern ? pattern->text : SLICE("");
}

static guint hash_listing(const void *listing) {
    uint64_t hash = 0;
    for (size_t i = 0; i < MATCHER_PARTS; i++)
        hash = hash_bytes(text_of(listing, i), hash);
    return hash;
}

static gboolean listings_equal(const void *a, const void *b) {
    for (size_t i = 0; i < MATCHER_PARTS; i++)
        if (!slice_equal(text_of(a, i), text_of(b, i)))
            return false;
    return true;
}

struct matcher *matcher_new(void) {
    struct matcher *matcher = g_new0(struct matcher, 1);
    matcher->twins = g_hash_table_new(hash_listing, listings_equal);
    matcher->shortlist = shortlist_new();
    return matcher;
}

void matcher_free(struct matcher *matcher) {
    shortlist_free(matcher->shortlist);
    g_hash_table_unref(matcher->twins);
    document_free(&matcher->document);
    buffer_free(&matcher->candidates);
    judge_free(&matcher->judge);
    g_free(matcher);
}

static struct twins *twins_for(struct matcher *matcher,
                               const struct event_pattern *const patterns[MATCHER_PARTS]) {
    struct listing wanted = {0};
    memcpy(wanted.patterns, patterns, sizeof wanted.patterns);
    struct listing *found = g_hash_table_lookup(matcher->twins, &wanted);
    if (found)
        return CONTAINER_OF(found, struct twins, listing);
    struct twins *twins = g_new0(struct twins, 1);
    twins->listing = wanted;
    for (size_t i = 0; i < MATCHER_PARTS; i++)
        if (patterns[i])
            twins->listing.paths[i] = paths_acquire(&matcher->roots[i], patterns[i]);
    shortlist_add(matcher->shortlist, &twins->listing);
    g_hash_table_add(matcher->twins, &twins->listing);
    return twins;
}

struct matcher_entry *matcher_add(struct matcher *matcher,
                                  const struct event_pattern *const patterns[MATCHER_PARTS],
                                  void *owner) {
    struct matcher_entry *entry = g_new0(struct matcher_entry, 1);
    memcpy(entry->patterns, patterns, sizeof entry->patterns);
    entry->link.data = owner;
    entry->twins = twins_for(matcher, patterns);
    g_queue_push_tail_link(&entry->twins->entries, &entry->link);
    return entry;
}

void matcher_remove(struct matcher *matcher, struct matcher_entry *entry) {
    struct twins *twins = entry->twins;
    struct listing *listing = &twins->listing;
    g_queue_unlink(&twins->entries, &entry->link);
    g_free(entry);
    if (twins->entries.head) {
        const struct matcher_entry *first =
            CONTAINER_OF(twins->entries.head, struct matcher_entry, link);
        memcpy(listing->patterns, first->patterns, sizeof listing->patterns);
        return;
    }
    g_hash_table_remove(matcher->twins, listing);
    shortlist_remove(matcher->shortlist, listing);
    for (size_t i = 0; i < MATCHER_PARTS; i++)
        if (listing->patterns[i])
            paths_release(listing->paths[i], listing->patterns[i]);
    g_free(twins);
}

bool matcher_reads(const struct matcher *matcher, size_t part) {
    return matcher->roots[part].children;
}

static void prepare_sieve(struct matcher *matcher, const listing_ref *candidates, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t part = 0; part < MATCHER_PARTS; part++)
            if (candidates[i]->patterns[part])
                sieve_expect(&matcher->judge.sieve, candidates[i]->patterns[part],
                             candidates[i]->paths[part]);
    sieve_prepare(&matcher->judge.sieve, &matcher->document);
}

static void prefetch(const struct listing *listing) {
    for (size_t i = 0; i < MATCHER_PARTS; i++) {
        if (listing->patterns[i]) {
            pattern_prefetch(listing->patterns[i]);
            __builtin_prefetch(listing->paths[i]);
        }
    }
    __builtin_prefetch(CONTAINER_OF(listing, struct twins, listing)->entries.head);
}

static enum verdict decide(struct matcher *matcher, const struct listing *listing,
                           yyjson_val *const *parts) {
    enum verdict all = VERDICT_YES;
    for (size_t i = 0; i < MATCHER_PARTS && all != VERDICT_NO; i++) {
        if (!listing->patterns[i])
            continue;
        enum verdict one = parts[i] ? judge_decide(&matcher->judge, &matcher->document,
                                                   listing->patterns[i], listing->paths[i])
                                    : VERDICT_NO;
        if (one != VERDICT_YES)
            all = one;
    }
    return all;
}

void matcher_match(struct matcher *matcher, yyjson_val *const parts[MATCHER_PARTS],
                   GPtrArray *owners, GPtrArray *undecided) {
    document_read(&matcher->document, matcher->roots, parts, MATCHER_PARTS);
    matcher->candidates.size = 0;
    shortlist_select(matcher->shortlist, &matcher->document, &matcher->candidates);
    const listing_ref *candidates = VECTOR_ITEMS(&matcher->candidates, listing_ref);
    size_t count = VECTOR_COUNT(&matcher->candidates, listing_ref);
    bool crowded = VECTOR_COUNT(&matcher->document.leaves, struct leaf) > SIEVE_FEW_LEAVES;
    if (crowded)
        prepare_sieve(matcher, candidates, count);
    for (size_t i = 0, fetched = 0; i < count; i++) {
        for (; fetched < MIN(i + PREFETCH_AHEAD, count); fetched++)
            prefetch(candidates[fetched]);
        enum verdict verdict = decide(matcher, candidates[i], parts);
        if (verdict == VERDICT_NO)
            continue;
        const struct twins *twins = CONTAINER_OF(candidates[i], struct twins, listing);
        for (const GList *link = twins->entries.head; link; link = link->next)
            g_ptr_array_add(verdict == VERDICT_YES ? owners : undecided, link->data);
    }
    if (crowded)
        sieve_clear(&matcher->judge.sieve);
    document_clear(&matcher->document);
}
