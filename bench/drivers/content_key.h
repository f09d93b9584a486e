/* For a peer that cannot deduplicate by content: the client hashes the event, and sends the hash as
 * its id. */
#pragma once

#include "bench/events.h"

void content_key_write(struct slice text, char out[EVENT_ID_CHARS]);
