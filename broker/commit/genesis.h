/* What a data folder is given at its first start, and the record of its last checkpoint. */
#pragma once

#include "broker/event/event_id.h"
#include "broker/state/state.h"
#include "replication/history.h"
#include "replication/token.h"

#define HASH_KEY_BYTES 16

struct access_key {
    struct slice id;
    struct slice secret;
};

/* An operator need not give the root key again, but must not give another. */
static inline bool access_key_agrees(const struct access_key *given,
                                     const struct access_key *stored) {
    return !given->id.data ||
           (slice_equal(given->id, stored->id) && slice_equal(given->secret, stored->secret));
}

/* A joining node gets all but its journal from the cluster. It is stored sealed, with the cluster
 * key. */
struct identity {
    bool set;
    uint64_t format_version; /* In force when the folder was set up. */
    struct journal_layout journal;
    struct slice hash_key; /* For deduplication and group keys. */
    struct slice event_id_key;
    struct access_key root;
    struct slice region; /* Also a C string, once loaded. */
    uint64_t node_id;
    struct slice cluster_id;
    struct slice peer_secret;
    struct slice organization_id;
    struct slice vault_key;
    struct list forks; /* struct id_fork: one for each restore that the cluster descends from. */
};

/* The identity must outlive `ret`. */
void identity_init_ids(const struct identity *identity, struct event_ids *ret);

struct checkpoint_record {
    bool set;
    struct history_point point;
    struct state_totals totals;
};

extern const struct shape shape_identity, shape_checkpoint_record;

/* Whether the folder has yet to be set up. */
bool genesis_is_due(const struct folder *folder);

/* These two set it up. The cluster key must be in its keyring before a join, and is
 * generated otherwise. The store appears last, so a start that is cut short just begins again. */

/* As a new cluster of one. With no `root` key it makes one, and writes it to the credentials file.
 */
MUST_USE int genesis_found(const struct folder *folder, const struct access_key *root,
                           const char *region, struct error *error);

/* As a new member, with no state. Unless the operator has the root key, it writes the
 * credentials file too, so that the key outlives the first node; but not into a folder whose
 * keyring is kept apart. */
MUST_USE int genesis_join(const struct folder *folder, const struct identity *identity,
                          const struct history_point *point, bool has_root_key,
                          struct error *error);

/* Sets up all but the store's other rows, as a new cluster of one that goes on from another's
 * identity and checkpoint. `draft` is to become the folder's store. */
MUST_USE int genesis_restore(struct folder *folder, struct store *draft,
                             const struct identity *identity,
                             const struct checkpoint_record *checkpoint, struct error *error);

/* Gives the identity a new cluster id and secret. */
void identity_renew_cluster(struct identity *identity, struct arena *arena);

/* What they read borrows from `arena`. The first puts the folder's format in force. */
MUST_USE int identity_load(const struct folder *folder, struct store *store, struct arena *arena,
                           struct identity *ret, struct error *error);
void checkpoint_record_get(struct store *store, struct store_txn *txn, struct arena *arena,
                           struct checkpoint_record *ret);

/* These seal it with the cluster key's newest version. */
MUST_USE int identity_save(const struct folder *folder, struct store *store,
                           const struct identity *identity, struct error *error);
void identity_put(const struct folder *folder, struct store_txn *txn,
                  const struct identity *identity);

/* Saves it again if an older version seals it, so that the operator can drop that one. */
MUST_USE int identity_follow_keyring(const struct folder *folder, struct store *store,
                                     const struct identity *identity, struct error *error);

/* It also raises the format that the identity's row states, so that must be there. */
void checkpoint_record_put(struct store_txn *txn, const struct checkpoint_record *record);

/* A new key, with its texts in `arena`. */
struct access_key access_key_generate(struct arena *arena);

/* Random characters from `alphabet`. */
struct slice random_text(struct arena *arena, const char *alphabet, size_t length);
