/* What a resource costs in memory, on the leader, with all that is compiled and run for it. It is
 * an estimate from the record alone, so a follower counts what it would need to take the lead. */
#pragma once

#include "broker/state/command.h"

size_t resource_footprint(const struct resource *r);

/* Fails with FAULT_LIMIT_EXCEEDED if the command would add to a catalog that has no room, and with
 * FAULT_THROTTLING while all memory is short. Deletions, and changes that add little, always pass.
 * `command_bytes` is its size as written. `subject` is what it changes, or NULL. */
MUST_USE int footprint_admit(enum command_kind kind, const void *body, size_t command_bytes,
                             const struct resource *subject, struct error *error);
