/* The subscribers that one loop delivers for, and the feeders of their buses. */
#pragma once

#include "broker/delivery/runner.h"

struct courier;

struct courier_options {
    struct loop *loop; /* It must not be running yet. */
    struct event_ids *ids;
    const struct address_guard *guard;
    struct catalog *catalog;
    struct slice hash_key;
    struct log_file *log;
    size_t calls_max;
    struct endpoints *endpoints;
    struct workshop *workshop;
    struct log_groups *log_groups;
};

struct courier *courier_new(const struct courier_options *options);

/* Must come before the loop starts. */
void courier_set_committer(struct courier *c, struct committer *committer);

/* For other calls to the outside on its loop. */
struct target_context *courier_targets(struct courier *c);

/* For the pipes on its loop. */
struct runner_context *courier_context(struct courier *c);

/* From the commit thread. Each takes effect before any event that is applied after it is read. */
void courier_lead(struct courier *c, uint64_t term); /* 0 ends all delivery. */
void courier_add(struct courier *c, struct resource *subscriber, struct slice cursor);
void courier_update(struct courier *c, struct resource *subscriber);
void courier_remove(struct courier *c, struct resource *subscriber);
void courier_redrive(struct courier *c, struct resource *subscriber, uint64_t first_offset,
                     uint64_t end_offset);

/* From the commit thread: a bus may have grown; and the turn in which some did is over. */
void courier_note_bus(struct courier *c, uint64_t bus);
void courier_wake(struct courier *c);

/* From any thread. */
void courier_visit(struct courier *c, struct resource *subscriber, struct visit *visit);

/* On its loop. NULL if the subscriber is not at work there. */
const struct subscription *courier_find(const struct courier *c, const struct resource *subscriber);

/* On its loop, in this order. */
void courier_drain(struct courier *c);
void courier_cancel_calls(struct courier *c);
/* Frees the runners that have finished draining. True once there are none. */
bool courier_reap(struct courier *c);
void courier_free(struct courier *c);
