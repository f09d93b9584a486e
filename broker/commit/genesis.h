/* What a data folder is given at its first start, and the record of its last checkpoint. */
#pragma once

#include "broker/state/state.h"
#include "replication/replica.h"

#define HASH_KEY_BYTES 16

struct access_key {
    struct slice id;
    struct slice secret;
};

/* It never changes. */
struct identity {
    bool set;
    uint64_t format_version;
    struct journal_layout journal;
    struct slice hash_key; /* For deduplication and group keys. */
    struct slice event_id_key;
    struct access_key root;
};

struct checkpoint_record {
    bool set;
    struct replica_snapshot snapshot;
    struct state_totals totals;
};

/* Sets up a folder that has no store. With no `root` key it makes one, and writes it to the
 * credentials file. The store appears last, so a start that is cut short just begins again. */
MUST_USE int genesis_create(const struct folder *folder, const struct access_key *root,
                            struct error *error);

/* The results borrow from `arena`. */
MUST_USE int genesis_load(const struct folder *folder, struct store *store, struct arena *arena,
                          struct identity *ret_identity, struct checkpoint_record *ret_checkpoint,
                          struct error *error);

void checkpoint_record_put(struct store_txn *txn, const struct checkpoint_record *record);

/* Random characters from `alphabet`. */
struct slice random_text(struct arena *arena, const char *alphabet, size_t length);
