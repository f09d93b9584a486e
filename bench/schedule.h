/* When a load's requests may start. Without a rate, that is whenever a lane is free. With one, each
 * request has its time, and its latency counts from then, however long it waits for a lane. */
#pragma once

#include "base/macros.h"

struct schedule {
    double rate; /* Events a second, or 0. */
    uint64_t start_ns;
    uint64_t deadline_ns;
    uint64_t taken; /* Events. The caller adds those of each request. */
    bool is_over;
    bool was_cut_off; /* It fell so far behind that the last requests were never sent. */
};

/* With no `seconds` it is never over. */
struct schedule schedule_start(double seconds, double rate);

/* Whether a request may start now, and if so when it was due. If one is due later, the links' loop
 * will wake then. The first is always due. */
bool schedule_is_due(struct schedule *s, uint64_t *ret_due_ns);

/* Whether the load, which has just ended, kept up with the rate. */
bool schedule_was_kept(const struct schedule *s);
