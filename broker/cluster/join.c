#include "broker/cluster/join.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "broker/cluster/questions.h"
#include "storage/format.h"

#define RETRY_MS 250
/* Longer than a member takes to give a call up and dial again. */
#define LISTEN_MS SECOND_MS
#define LISTEN_STEPS 20

struct joining {
    struct token token;
    struct join_question question;
    struct dialogue *dialogue;
    struct join_reply reply;
};

static int ask_at(struct joining *j, struct slice address, struct error *error) {
    struct handshake opening = {.self = j->token.guest,
                                .hello = {.purpose = PURPOSE_JOIN, .ticket = j->token.ticket}};
    struct error cause;
    int r = dialogue_open(j->dialogue, address, &opening, &cause);
    if (r == 0)
        r = dialogue_ask(j->dialogue, MESSAGE_JOIN, &shape_join_question, &j->question,
                         &shape_join_reply, &j->reply, &cause);
    if (r < 0)
        error_format(error, -r, "cannot join through %.*s: %s", SLICE_ARGS(address), cause.text);
    return r;
}

static int ask_leader(struct joining *j, struct slice address, struct error *error) {
    int r = ask_at(j, address, error);
    if (r < 0 || j->reply.identity.set)
        return r;
    g_autofree char *leader = g_strndup(j->reply.leader_address.data, j->reply.leader_address.size);
    r = ask_at(j, slice_from_string(leader), error);
    if (r < 0 || j->reply.identity.set)
        return r;
    return error_set(error, EREMOTE, "cannot join yet: the cluster's leader is changing");
}

static bool is_hopeless(int result) {
    return result == -EKEYEXPIRED || result == -EACCES || result == -FAULT_LIMIT_EXCEEDED ||
           result == -ENOTSUP || result == -ECANCELED;
}

/* An address may have passed to a stranger, so that ends it only if no member answers either.
 * -EAGAIN: try again. */
static int ask_each(struct joining *j, struct error *error) {
    const struct slice *addresses = j->token.addresses.items;
    size_t strangers = 0;
    for (size_t i = 0; i < j->token.addresses.count; i++) {
        struct error latest;
        int r = ask_leader(j, addresses[i], &latest);
        if (r < 0 && (i == 0 || r != -ECONNRESET))
            *error = latest;
        if (r == 0 || is_hopeless(r))
            return r;
        strangers += r == -EKEYREJECTED;
    }
    if (strangers == j->token.addresses.count)
        return -EKEYREJECTED;
    if (j->token.ticket.expires_ms < clock_wall_ms() - HOUR_MS)
        return error_set(error, EKEYEXPIRED, "cannot join: the join token has expired");
    return -EAGAIN;
}

static int keep_cluster_key(const struct folder *folder, struct slice versions,
                            struct error *error) {
    return versions.size > 0 ? keyring_merge(folder->keyring, CLUSTER_KEY_NAME, versions, error)
                             : error_set(error, EPROTO, "the leader sent no cluster key");
}

static struct slice list_key_ids(struct keyring *keyring, struct arena *arena) {
    g_autoptr(GArray) versions = keyring_list(keyring);
    AUTO_BUFFER ids = {0};
    for (guint i = 0; i < versions->len; i++) {
        const struct master_key *version = &g_array_index(versions, struct master_key, i);
        if (g_str_equal(version->name, CLUSTER_KEY_NAME))
            buffer_add(&ids, slice_make(&version->key.id, sizeof version->key.id));
    }
    return arena_copy(arena, buffer_slice(&ids));
}

int join_cluster(const struct folder *folder, const char *token_text, struct slice address,
                 const struct access_key *root, struct dialogue *dialogue, struct error *error) {
    AUTO_ARENA arena = {0};
    struct joining j = {.question = {.set = true, .address = address, .root = *root},
                        .dialogue = dialogue};
    int r = token_parse(token_text, &arena, &j.token, error);
    if (r < 0)
        return r;
    format_adopt(j.token.format);
    if (keyring_is_read_only(folder->keyring))
        j.question.fixed_key_ids = list_key_ids(folder->keyring, &arena);
    for (struct error logged = {0}; (r = ask_each(&j, error)) == -EAGAIN;) {
        if (!g_str_equal(error->text, logged.text))
            log_warning("%s; still trying", error->text);
        logged = *error;
        dialogue_pause(dialogue, RETRY_MS);
    }
    if (r == 0)
        r = format_check_version(j.reply.identity.format_version, "the cluster", error);
    if (r == 0) {
        format_adopt(j.reply.identity.format_version);
        log_info("joining as node %" PRIu64, j.reply.identity.node_id);
        r = keep_cluster_key(folder, j.reply.cluster_key, error)
                ?: genesis_join(folder, &j.reply.identity,
                                &(struct history_point){.roster_index = j.reply.roster_index,
                                                        .roster = j.reply.roster},
                                root->id.data != NULL, error);
    }
    dialogue_close(dialogue);
    return r;
}

int join_check_token(const struct node *n, const char *token_text, struct error *error) {
    AUTO_ARENA arena = {0};
    struct token token;
    int r = token_parse(token_text, &arena, &token, error);
    bool is_foreign =
        r == 0 && memcmp(token.guest.cluster_id, n->membership.cluster_id, CLUSTER_ID_BYTES) != 0;
    bool has_had_peers = n->history->latest->last_id > 1;
    if (is_foreign && has_had_peers)
        log_warning("the join token is ignored, since %s holds a member of another cluster; to "
                    "join, use an empty folder",
                    n->home.folder->path);
    if (has_had_peers || !is_foreign)
        return has_had_peers ? 0 : r;
    return error_set(error, EEXIST,
                     "%s holds another cluster than the token's. To serve it, as after a restore, "
                     "remove the setting join; to join, use an empty folder",
                     n->home.folder->path);
}

struct watch {
    struct tcp_listener listener;
    uv_loop_t *loop;
    GQueue callers;
    uint64_t expected_id;
};

static void on_caller_lost(void *context, struct link *link, const struct error *cause) {
    struct watch *w = context;
    g_queue_remove(&w->callers, link);
    if (cause->code == EKEYREJECTED && link_hello(link)->purpose == PURPOSE_MEMBER)
        w->expected_id = link_hello(link)->to;
}

static void on_caller_open(void *context, struct link *link) {}

static void on_caller_message(void *context, struct link *link, enum message_kind kind,
                              struct slice body) {}

static void on_caller(struct tcp_listener *listener, int fd) {
    struct watch *w = CONTAINER_OF(listener, struct watch, listener);
    struct link_owner owner = {on_caller_open, on_caller_message, on_caller_lost, w, 0};
    g_queue_push_tail(&w->callers, link_accept(w->loop, fd, &(struct membership){0}, &owner));
}

int join_check_unexpected(const struct tcp_listener *listener, struct dialogue *dialogue,
                          struct error *error) {
    struct watch w = {.listener = *listener, .loop = dialogue->loop};
    w.listener.on_accept = on_caller;
    w.listener.connections_max = SIZE_MAX;
    tcp_listener_start(&w.listener, w.loop);
    /* In steps, so that a stall of this process does not count as the others' silence. */
    bool has_waited = true;
    for (int step = 0; step < LISTEN_STEPS && has_waited && !w.expected_id; step++)
        has_waited = dialogue_pause(dialogue, LISTEN_MS / LISTEN_STEPS);
    g_queue_clear_full(&w.callers, (GDestroyNotify)link_close);
    tcp_listener_close(&w.listener);
    uv_run(w.loop, UV_RUN_NOWAIT);
    if (w.expected_id)
        return error_set(error, EEXIST,
                         "the data folder is empty, but a cluster expects its node %" PRIu64
                         " at this peer address. To put this node back, start it with --join and a "
                         "new token.",
                         w.expected_id);
    return has_waited ? 0 : error_set(error, ECANCELED, "this node is stopping");
}
