/* The time that commands are stamped with. It is the wall clock's, but never goes back. While the
 * wall clock is behind, it runs on a little slower until that catches up, so deduplication windows
 * and retention still pass, and never early. */
#pragma once

#include "base/macros.h"

struct stamp_clock {
    int64_t stamp_ms;  /* A stamp that was right, */
    int64_t steady_ms; /* and when. */
    bool is_ahead;
};

int64_t stamp_clock_read(struct stamp_clock *c, int64_t wall_ms, int64_t steady_ms);
