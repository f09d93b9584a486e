/* NATS's processes, and the cluster that they form. Faults fail the run. */
#pragma once

#include "bench/driver.h"

/* The driver's start() and settle(). The leader is that of the stream. */
void nats_start(struct system *s);
struct leadership nats_settle(struct system *s);

/* Has `s->server` lead the consumer, which then reads that node's copy of the stream. */
void nats_move_consumer(struct system *s, const char *name);
