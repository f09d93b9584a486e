/* Moves what the journal holds into segments and the store, so that the journal can be reused.
 * There is one checkpoint at a time. */
#pragma once

#include "broker/commit/node.h"

struct checkpoint;

/* Freezes the state as it is now. For the commit thread; it does no I/O. */
struct checkpoint *checkpoint_begin(struct node *n);

/* Makes it durable, on any thread, while apply goes on. It retries after a failed write, and
 * returns false only if `give_up` is set. */
bool checkpoint_write(struct checkpoint *c, const atomic_bool *give_up);

/* Frees it, and if it was written, the journal before it. For the commit thread. After one that
 * was not written there can be no other. */
void checkpoint_end(struct checkpoint *c);
