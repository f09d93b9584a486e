/* The calls of NATS's driver that its queue shares. There the stream "ev" is a work queue, with one
 * subject and no ids. */
#pragma once

#include "bench/driver.h"

void nats_set_up(struct system *s);
void nats_free_state(struct system *s);
uint32_t nats_write_batch(struct system *s, struct link *link, const struct batch *batch);
uint32_t nats_take_replies(struct system *s, struct link *link);
uint64_t nats_count_messages(struct system *s);
