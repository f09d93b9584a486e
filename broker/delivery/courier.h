/* The subscribers that one loop delivers for. */
#pragma once

#include "broker/delivery/runner.h"

struct courier;

/* The loop must not be running yet. */
struct courier *courier_new(struct loop *loop, struct event_ids *ids,
                            const struct address_guard *guard);

/* Must come before the loop starts. */
void courier_set_committer(struct courier *c, struct committer *committer);

/* From any thread. */
void courier_add(struct courier *c, struct resource *subscriber, struct slice cursor);
void courier_remove(struct courier *c, const struct resource *subscriber);
void courier_wake(struct courier *c); /* Some log has grown. */

/* On its loop, in this order. */
void courier_drain(struct courier *c);
void courier_cancel_calls(struct courier *c);
/* Frees the runners that have finished draining. True once there are none. */
bool courier_reap(struct courier *c);
void courier_free(struct courier *c);
