/* Probes for one path, arranged so that a value finds those that it meets in time that follows its
 * own length. An empty index is NULL. */
#pragma once

#include "broker/language/document.h"
#include "broker/language/probe.h"

/* One use of a probe. It must not move while it is in an index. */
struct watch {
    GList link;
    struct target *target;
    enum probe_kind kind;
    uint32_t length;
};

void value_index_add(struct value_index **index, struct watch *watch, const struct probe *probe,
                     void *owner);
void value_index_remove(struct value_index **index, struct watch *watch);

/* Calls `hit` for each watch and the first `limit` leaves that meet its probe, in order. The leaves
 * after those cost the watch nothing. */
void value_index_scan(struct value_index *index, const struct document *document,
                      struct leaf_list leaves, uint32_t limit,
                      void (*hit)(void *context, void *owner, uint32_t leaf), void *context);
