/* The parts of state_apply(), for the files of this folder. */
#pragma once

#include "broker/state/queue.h"

int apply_create(struct state *s, struct resource_record *record, struct outcome *outcome);
int apply_change(struct state *s, const struct change_command *change, struct outcome *outcome);
int apply_delete(struct state *s, struct slice arn, struct outcome *outcome);
int apply_publish(struct state *s, struct slice body, struct outcome *outcome);
void apply_progress(struct state *s, const struct progress_command *progress);
int apply_forward(struct state *s, struct slice publish, const struct progress_command *progress,
                  struct outcome *outcome);
int apply_review(struct state *s, const struct review_command *command, struct outcome *outcome);
void apply_expire(struct state *s, const struct expire_command *expire);
int apply_receive(struct state *s, const struct receive_command *receive, struct outcome *outcome);
int apply_settle(struct state *s, const struct settle_command *settle, struct outcome *outcome);
int apply_tend(struct state *s, const struct tend_command *tend, struct outcome *outcome);
int apply_carry(struct state *s, struct slice publish, const struct carry_command *carry,
                struct outcome *outcome);

/* A publish, taken apart. `bodies` holds those of the items that are not refused. */
struct publish_parts {
    const struct publish_header *header;
    const struct publish_item *items;
    struct slice publisher;
    struct slice bodies;
};
struct publish_parts publish_parts_of(struct slice body);

/* To follow a change of the subscriber's `first_dead_letter_offset`, or its removal. */
void state_note_dead_letters(struct state *s, const struct resource *subscriber);

/* Works out the new `record` of a queue. It borrows from the other arguments. */
MUST_USE int change_queue(struct queue *q, struct resource_record *record,
                          const struct change_command *change, struct arena *arena,
                          struct error *error);

/* Ends the queue's running move task. */
void complete_move_task(struct queue *q);

/* Puts a new or loaded resource in the catalog and sets up what runs for it. */
void state_add_bus(struct state *s, struct resource *resource, const struct bus_row *row);
void state_add_subscriber(struct state *s, struct resource *subscriber,
                          const struct subscriber_debt *debt);

/* Stores the subscriber's debt, with `cursor` or, if that is absent, the one it has. */
void state_save_progress(struct state *s, const struct resource *subscriber, struct slice cursor);

/* Works out the new `record` of the subscriber `old`. It borrows from the other arguments. */
MUST_USE int change_subscriber(struct state *s, const struct resource *old,
                               struct subscriber_record *record,
                               const struct change_command *change, struct arena *arena,
                               struct error *error);
