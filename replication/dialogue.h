/* Questions to another node and its replies, one at a time, for code that reads best as a sequence:
 * joining, fetching a snapshot, repairing a block. While it waits it runs the caller's loop. */
#pragma once

#include <stdatomic.h>

#include "replication/link.h"

/* The body of MESSAGE_FAILURE and MESSAGE_REFUSAL. */
struct failure_message {
    bool set;
    uint64_t code; /* Of a `struct error`. */
    struct slice text;
    uint64_t id; /* For a refusal: the command's, and the term that it was for. */
    uint64_t term;
};
extern const struct shape shape_failure_message;

struct dialogue {
    /* The caller's. */
    uv_loop_t *loop;
    const atomic_bool *is_cancelled; /* Once it is set, waits fail with -ECANCELED. */

    struct link *link;
    bool is_waiting;
    struct error failure;
    struct buffer reply;
    struct arena arena;
};

/* `opening` is as for handshake_begin(). It ends any dialogue that was open. */
MUST_USE int dialogue_open(struct dialogue *d, struct slice address,
                           const struct handshake *opening, struct error *error);

/* The same, from one member to another. */
MUST_USE int dialogue_open_member(struct dialogue *d, const struct membership *self, uint64_t id,
                                  struct slice address, struct error *error);

/* The reply is valid until the next call. The other node's failure becomes this call's. */
MUST_USE int dialogue_ask(struct dialogue *d, enum message_kind kind, const struct shape *shape,
                          const void *question, const struct shape *reply_shape, void *ret,
                          struct error *error);

/* Runs the loop for that long. False if it was cancelled. */
bool dialogue_pause(struct dialogue *d, int64_t duration_ms);

/* It may be opened again. The loop needs one more turn before it is closed. */
void dialogue_close(struct dialogue *d);
