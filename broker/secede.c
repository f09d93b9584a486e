/* The way back from losing a majority for good. */
#include <sodium.h>

#include "base/log.h"
#include "broker/broker.h"
#include "broker/commit/node.h"

/* The new secret comes first, so that this node can never again talk to its old peers with a
 * roster that they did not agree to. If the rest is cut short, it is simply run again. */
static int secede_node(struct node *n, struct error *error) {
    struct history *h = n->history;
    struct buffer roster = {0};
    roster_pack_alone(n->membership.node_id, h->latest->last_id, &roster);
    uint64_t term = h->ballot.term + 1;
    history_put(h, h->last_index + 1, term, ENTRY_ROSTER,
                g_bytes_new_take(roster.data, roster.size));
    h->ballot = (struct ballot){term, n->membership.node_id, {0}};
    if (!history_has_room(h, 0, 2 * JOURNAL_PAGE_BYTES))
        return error_set(error, ENOSPC, "the journal in %s is full", n->home.folder->journal_path);

    identity_renew_cluster(&n->identity, &n->arena);
    int r = identity_save(n->home.folder, n->home.store, &n->identity, error);
    if (r == 0)
        history_store(h);
    return r;
}

static int look_at(struct folder *folder, bool secede, struct broker_standing *ret,
                   struct error *error) {
    struct node *n;
    int r = node_open(folder, &(struct access_key){0}, 0, &n, error);
    if (r < 0)
        return r;
    const struct history *h = n->history;
    *ret = (struct broker_standing){n->membership.node_id, h->latest->members.count,
                                    history_term_of(h, h->last_index), h->last_index};
    if (secede && !node_has_state(n))
        r = error_set(error, ENODATA, "this node never finished joining, and has no data");
    else if (secede)
        r = node_recover(n, error) ?: secede_node(n, error);
    node_close(n);
    return r;
}

int broker_recover(const char *data_path, const char *keyring_path, bool secede,
                   struct broker_standing *ret, struct error *error) {
    if (sodium_init() < 0)
        log_fatal("cannot initialise libsodium");
    struct folder *folder;
    int r = folder_open_existing(data_path, &folder, error);
    if (r < 0)
        return r;
    r = folder_open_keyring(folder, keyring_path, error) ?: look_at(folder, secede, ret, error);
    folder_close(folder);
    return r;
}
