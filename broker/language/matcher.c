#include "broker/language/matcher.h"

#include "broker/language/judge.h"

struct matcher_entry {
    GList link;
    const struct event_pattern *patterns[MATCHER_PARTS];
    struct path **paths[MATCHER_PARTS];
    void *owner;
};

struct matcher {
    struct path roots[MATCHER_PARTS];
    GQueue entries;
    struct document document;
    struct judge judge;
};

struct matcher *matcher_new(void) {
    return g_new0(struct matcher, 1);
}

void matcher_free(struct matcher *matcher) {
    ASSERT(matcher->entries.length == 0);
    document_free(&matcher->document);
    judge_free(&matcher->judge);
    g_free(matcher);
}

struct matcher_entry *matcher_add(struct matcher *matcher,
                                  const struct event_pattern *const patterns[MATCHER_PARTS],
                                  void *owner) {
    struct matcher_entry *entry = g_new0(struct matcher_entry, 1);
    entry->link.data = entry;
    entry->owner = owner;
    for (size_t i = 0; i < MATCHER_PARTS; i++)
        if ((entry->patterns[i] = patterns[i]))
            entry->paths[i] = paths_acquire(&matcher->roots[i], patterns[i]);
    g_queue_push_tail_link(&matcher->entries, &entry->link);
    return entry;
}

void matcher_remove(struct matcher *matcher, struct matcher_entry *entry) {
    for (size_t i = 0; i < MATCHER_PARTS; i++)
        if (entry->patterns[i])
            paths_release(entry->paths[i], entry->patterns[i]);
    g_queue_unlink(&matcher->entries, &entry->link);
    g_free(entry);
}

bool matcher_reads(const struct matcher *matcher, size_t part) {
    return matcher->roots[part].children;
}

void matcher_match(struct matcher *matcher, yyjson_val *const parts[MATCHER_PARTS],
                   GPtrArray *owners) {
    document_read(&matcher->document, matcher->roots, parts, MATCHER_PARTS);
    for (GList *link = matcher->entries.head; link; link = link->next) {
        struct matcher_entry *entry = link->data;
        bool matches = true;
        for (size_t i = 0; matches && i < MATCHER_PARTS; i++)
            matches = !entry->patterns[i] ||
                      (parts[i] && judge_decide(&matcher->judge, &matcher->document,
                                                entry->patterns[i], entry->paths[i]));
        if (matches)
            g_ptr_array_add(owners, entry->owner);
    }
    document_clear(&matcher->document);
}
