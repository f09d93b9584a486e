/* The parts of state_apply(), for the files of this folder. */
#pragma once

#include "broker/state/state.h"

int apply_create(struct state *s, struct resource_record *record, struct outcome *outcome);
int apply_change(struct state *s, const struct change_command *change, struct outcome *outcome);
int apply_delete(struct state *s, struct slice arn, struct outcome *outcome);
int apply_publish(struct state *s, struct slice body, struct outcome *outcome);
void apply_progress(struct state *s, const struct progress_command *progress);
int apply_forward(struct state *s, struct slice publish, const struct progress_command *progress,
                  struct outcome *outcome);
int apply_review(struct state *s, const struct review_command *command, struct outcome *outcome);
void apply_expire(struct state *s, const struct expire_command *expire);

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
