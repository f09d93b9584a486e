/* The leader's thread for the work on queues that no request asks for: retention, trimming, copying
 * old messages forward, move tasks, and subscribers' dead letters. Each step is one command, which
 * holds only if what it was based on still does. So a step can be repeated, by any leader. */
#pragma once

#include "broker/commit/committer.h"

struct keeper;

struct keeper *keeper_start(struct node *node, struct committer *committer);

/* From any thread. */
void keeper_lead(struct keeper *k, uint64_t term); /* 0: this node no longer leads. */
void keeper_wake(struct keeper *k);

/* Before the committer stops, and after. */
void keeper_stop(struct keeper *k);
void keeper_free(struct keeper *k);
