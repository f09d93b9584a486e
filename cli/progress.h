/* How far long work has come, on standard error. A terminal gets one live line, once the work has
 * taken a moment; anything else gets a plain line after 30 seconds, and then ever more seldom. For
 * the main thread only. */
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
