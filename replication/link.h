/* An authenticated, encrypted connection between two nodes, on one loop. It carries msgpack
 * messages, in order and each at most once. */
#pragma once

#include <uv.h>

#include "replication/handshake.h"

struct link;

/* The numbers go on the wire. */
enum message_kind {
    MESSAGE_PROOF = 0, /* The link's own. */

    /* Between members: replication/messages.h */
    MESSAGE_STATUS = 1,
    MESSAGE_VOTE = 2,
    MESSAGE_VOTE_RESULT = 3,
    MESSAGE_APPEND = 4,
    MESSAGE_APPEND_RESULT = 5,
    MESSAGE_BEHIND = 6,
    MESSAGE_TAKE_OVER = 7,
    MESSAGE_REMOVED = 8,

    /* Between members, for the layer above. */
    MESSAGE_PROPOSAL = 32,
    MESSAGE_REFUSAL = 33,
    MESSAGE_RELAY = 34,
    MESSAGE_RELAY_REPLY = 35,

    /* In a dialogue. */
    MESSAGE_REPLY = 64,
    MESSAGE_FAILURE = 65,
    MESSAGE_JOIN = 66,
    MESSAGE_SURVEY = 67,
    MESSAGE_EXCERPT = 68,
    MESSAGE_SNAPSHOT = 69,
    MESSAGE_ROWS = 70,
};

/* None is called from within a call to this module, and none after link_close(). */
struct link_owner {
    void (*on_open)(void *context, struct link *link); /* Both sides have proved their keys. */
    /* `body` is valid until it returns. */
    void (*on_message)(void *context, struct link *link, enum message_kind kind, struct slice body);
    /* The link must not be used once this returns. */
    void (*on_lost)(void *context, struct link *link, const struct error *cause);
    void *context;
    int64_t silence_ms_max; /* After which an open link counts as lost. */
};

/* `opening` is as for handshake_begin(). */
struct link *link_dial(uv_loop_t *loop, struct slice address, const struct handshake *opening,
                       const struct link_owner *owner);

/* Takes over an accepted socket. */
struct link *link_accept(uv_loop_t *loop, int fd, const struct membership *self,
                         const struct link_owner *owner);

void link_set_owner(struct link *link, const struct link_owner *owner);

/* What the dialler said. All zeros if nothing has come; only an open link proves it. */
const struct hello *link_hello(const struct link *link);

/* Queues a message on an open link. */
void link_send(struct link *link, enum message_kind kind, const struct shape *shape,
               const void *body);

/* Starts writing what is queued. The loop takes a turn whenever more of it has gone. */
void link_flush(struct link *link);

/* The bytes that the kernel has not taken yet. */
size_t link_backlog(const struct link *link);

/* Drops what is unsent. */
void link_close(struct link *link);
