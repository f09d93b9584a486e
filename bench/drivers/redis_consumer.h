/* Reading the stream "ev" of Redis or Valkey, whose entries have the fields g and d. */
#pragma once

#include "bench/driver.h"

/* Each is a consumer group. */
struct redis_consumers {
    struct redis_consumer *each;
    uint32_t count;
};

/* The driver's calls. The system's state starts with a `struct redis_consumers`. */
void redis_start_consumers(struct system *s, struct audit *audits, uint32_t count);
void redis_stop_consumers(struct system *s);
void redis_read_back(struct system *s, struct audit *audit);
