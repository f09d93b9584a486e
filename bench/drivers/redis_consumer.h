/* Reading the stream "ev" of Redis or Valkey, whose entries have the fields g and d. */
#pragma once

#include "bench/drivers/redis_client.h"
#include "bench/drivers/redis_nodes.h"

/* Each is a consumer group. */
struct redis_consumers {
    struct redis_consumer *each;
    uint32_t count;
};

/* The driver's calls. The system's state starts with a `struct redis_consumers`. */
void redis_start_consumers(struct system *s, struct audit *audits, uint32_t count);
void redis_stop_consumers(struct system *s);
void redis_read_back(struct system *s, struct audit *audit);

/* What the two drivers share. They differ only in how they start and publish. */
#define REDIS_STREAM_CALLS                                                                         \
    .settle = redis_settle, .connect = link_open, .take_replies = redis_take_replies,              \
    .start_consumers = redis_start_consumers, .stop_consumers = redis_stop_consumers,              \
    .read_back = redis_read_back, .compact = redis_compact
