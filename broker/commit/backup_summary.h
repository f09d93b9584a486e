/* What a backup holds besides blocks and rows, in the stored format. The summary has every secret
 * of the cluster, so it is sealed wherever it goes. */
#pragma once

#include "broker/commit/snapshot.h"

struct named_key {
    bool set;
    struct slice name;
    uint64_t version;
    struct slice bytes;
};

struct backup_summary {
    bool set;
    uint64_t format_version; /* Of its blocks and rows. */
    int64_t time_ms;
    struct identity identity;
    struct checkpoint_record checkpoint;
    struct list spans;       /* struct bus_span, in order of number */
    struct list master_keys; /* struct named_key, each name's oldest first */
    uint64_t locked_count;   /* The buses and queues whose master key is not among them. */
};

/* A piece of the store. */
struct row_page {
    bool set;
    struct list rows; /* struct stored_row */
};

extern const struct shape shape_backup_summary, shape_row_page;

/* It borrows from the node and from `arena`. For any thread. */
struct backup_summary backup_summarize(const struct snapshot *s, struct arena *arena);
