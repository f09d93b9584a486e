/* Sending messages, with retries where they are safe. */
#pragma once

#include "tests/sim/world/caller.h"
#include "tests/sim/world/messages.h"

/* Sends a batch for one queue until it is acknowledged, or until another attempt could store it
 * twice. */
void send_messages(struct caller *c, struct sent_message **batch, size_t count);

/* These send until the storm ends, and no more than one PeekMessages can show. */
void produce_plain_messages(void);
void produce_ordered_messages(void);
