/* Measures the process for the budget, and has the allocator give back what it hoards. */
#pragma once

#include <uv.h>

#include "base/macros.h"

/* All zeros is one that has not been started. */
struct memory_watch {
    uv_timer_t timer;
    int fd;
    bool is_started;
    bool was_exhausted;
    uint64_t trimmed_ms;
    size_t trimmed_waste_bytes; /* The least use of the reserve since then. */
};

/* After budget_set(). */
void memory_tune_allocator(void);

void memory_watch_start(struct memory_watch *w, uv_loop_t *loop);

/* It must stay until the loop has run again. */
void memory_watch_stop(struct memory_watch *w);
