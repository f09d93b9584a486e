/* Decides when events and deduplication keys have expired. The leader does, by its clock, and
 * journals the decision, so that apply needs no clock. */
#pragma once

#include "broker/state/state.h"

/* Whether the bus needs an expiry command now, and which. A queue needs one only for its keys. An
 * event that a subscriber is owed is kept for `grace_ms` longer; for a bus that was locked, that
 * starts again when its key is back. For the commit thread. */
bool retention_check(struct bus_state *bus, int64_t now_ms, int64_t grace_ms,
                     struct expire_command *ret);
