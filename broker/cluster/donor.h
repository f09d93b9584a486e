/* Answers the nodes that come to join, or to fetch blocks or a snapshot. Their links are on the
 * commit loop, and the reading is done on a thread of its own. */
#pragma once

#include "broker/commit/committer.h"

struct donor;

struct donor *donor_start(struct node *node, struct committer *committer);

/* For the committer's `on_visitor`. */
void donor_welcome(struct donor *d, struct link *link);

/* Before the committer stops, and after. */
void donor_stop(struct donor *d);
void donor_free(struct donor *d);
