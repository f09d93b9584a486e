/* The paths that a matcher's patterns name, as a tree. Names are cut at each dot, so "a.b" is
 * "b" under "a". */
#pragma once

#include "broker/language/pattern.h"

/* All zeros is a root. */
struct path {
    struct path *parent;
    struct slice name;
    GHashTable *children; /* NULL if there are none. */
    uint64_t initials;    /* A bit for each child's first byte, which spares most look-ups. */
    uint32_t uses;        /* As a field of a pattern. */
    struct value_index *index;

    /* The leaves of the current event, which document.h keeps. */
    uint32_t first_leaf;
    uint32_t leaf_count;
    bool nested; /* One lies within an object or array in an array. */
};

/* The path of each of the pattern's fields. A path exists until every use is released. */
struct path **paths_acquire(struct path *root, const struct event_pattern *pattern);
void paths_release(struct path **paths, const struct event_pattern *pattern);

/* An empty name counts as starting with the dot that may follow it. */
static inline uint64_t path_initial(struct slice name) {
    return 1ULL << ((name.size ? name.data[0] : '.') & 63);
}

struct path *path_look_up(struct path *parent, struct slice key);

/* Where an event's key leads from `parent`. NULL if no pattern goes there. */
static inline struct path *path_follow(struct path *parent, struct slice key) {
    return parent->initials & path_initial(key) ? path_look_up(parent, key) : NULL;
}
