/* The parts of state_apply(), for the files of this folder. */
#pragma once

#include "broker/state/state.h"

int apply_create(struct state *s, struct resource_record *record, struct outcome *outcome);
int apply_change(struct state *s, const struct change_command *change, struct outcome *outcome);
int apply_delete(struct state *s, struct slice arn, struct outcome *outcome);
int apply_publish(struct state *s, struct slice body, struct outcome *outcome);
void apply_progress(struct state *s, const struct progress_command *progress);
void apply_expire(struct state *s, const struct expire_command *expire);

/* Puts a new or loaded resource in the catalog and sets up what runs for it. */
void state_add_bus(struct state *s, struct resource *bus, const struct bus_row *row);
void state_add_subscriber(struct state *s, struct resource *subscriber,
                          const struct subscriber_debt *debt);

void state_save_progress(struct state *s, uint64_t subscriber, const struct subscriber_debt *debt,
                         struct slice cursor);
