/* The processes of Redis or Valkey. In a cluster the first node is the primary. */
#pragma once

#include "bench/driver.h"

/* The driver's start(), settle() and compact(). */
void redis_start(struct system *s);
struct leadership redis_settle(struct system *s);
void redis_compact(struct system *s);

/* In a cluster, ends a batch with the wait for a replica's sync. Returns how many replies that
 * adds. */
uint32_t redis_await_replica(const struct system *s, struct link *link);
