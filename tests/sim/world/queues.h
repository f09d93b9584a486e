/* Managing queues. */
#pragma once

#include "tests/sim/world/caller.h"
#include "tests/sim/world/messages.h"

/* No more are started, so that ListMessageMoveTasks shows them all. */
#define MOVE_TASKS_MAX 8

void queues_create(struct caller *c);

/* All of a queue's messages, as far as one reply holds them. False with the caller's trouble. */
bool queue_peek(struct caller *c, struct host *node, enum queue_role queue, struct list *ret);

/* Fills the passing queue, and purges it or deletes it and makes it again, until the storm ends. */
void queues_churn(void);

/* Starts move tasks, and cancels some, until the storm ends. */
void queues_move_dead_letters(void);
