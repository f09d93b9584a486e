/* This node's links to the other members, one to each, and the port that others reach it on. Either
 * side of a pair dials, so a node that has moved is found once it calls. All on one loop. */
#pragma once

#include "protocol/tcp_listener.h"
#include "replication/link.h"

struct mesh;

struct mesh_options {
    uv_loop_t *loop;
    const struct membership *self;
    int64_t silence_ms_max;
    /* After a link is lost or replaced, what was sent on it may or may not have arrived. */
    void (*on_link)(void *context, uint64_t id, bool is_up);
    void (*on_message)(void *context, uint64_t id, enum message_kind kind, struct slice body);
    /* An open link for a dialogue. The callee must become its owner, or close it. */
    void (*on_visitor)(void *context, struct link *link);
    void *context;
};

struct mesh *mesh_new(const struct mesh_options *options);

/* Takes over a listener that has not been started. */
void mesh_listen(struct mesh *m, const struct tcp_listener *listener);

/* Closes everything. It can be freed after the loop's next turn. */
void mesh_close(struct mesh *m);
void mesh_free(struct mesh *m);

/* Whether there is no link to that member, and it is due another try. */
bool mesh_wants_dial(struct mesh *m, uint64_t id);
void mesh_dial(struct mesh *m, uint64_t id, struct slice address);

/* NULL if there is none. */
struct link *mesh_link(const struct mesh *m, uint64_t id);

/* False if there is no link. */
bool mesh_send(struct mesh *m, uint64_t id, enum message_kind kind, const struct shape *shape,
               const void *body);

void mesh_flush(struct mesh *m);
