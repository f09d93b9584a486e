/* The thread that reads every stored block in turn, has the damaged ones repaired, and reports
 * those that cannot be. */
#pragma once

#include "broker/commit/committer.h"

struct scrubber;

struct scrubber *scrubber_start(struct node *node, struct committer *committer);

/* For a `struct log_home`'s `on_damage`. */
void scrubber_suspect(void *scrubber, uint64_t bus, uint64_t offset);

/* Before the committer stops, and once no reader is left. */
void scrubber_stop(struct scrubber *s);
void scrubber_free(struct scrubber *s);
