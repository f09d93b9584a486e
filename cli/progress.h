/* How far long work has come, as one live line on standard error, once the work has taken a moment.
 * Unless that is a terminal, nothing is printed. For the main thread only. */
#pragma once

#include "base/macros.h"

/* Set the first three, and leave the rest zero. */
struct progress {
    const char *doing; /* Such as "Exporting". */
    const char *unit;  /* Such as "events". NULL for bytes. */
    uint64_t total;    /* 0 while it is unknown. */
    int64_t start_ms;
    int64_t next_ms;
};

/* Cheap enough to call for every item. */
void progress_update(struct progress *p, uint64_t done);

/* Takes the live line away until the next update. All that prints through report.h or complain()
 * does so by itself, as does the end of the command. */
void progress_hide(void);
