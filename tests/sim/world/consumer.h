/* Receiving messages, and deleting, holding or neglecting them. */
#pragma once

#include "tests/sim/world/caller.h"
#include "tests/sim/world/messages.h"

/* One receive, and what follows from it. Returns how many messages came, or -1 with the caller's
 * trouble. */
int consume_once(struct caller *c, enum queue_role queue);

/* Takes from the plain, ordered and events queues until the storm ends. */
void consume_messages(void);
