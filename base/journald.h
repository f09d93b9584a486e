/* systemd's journal, when it is where the standard streams go. */
#pragma once

#include <stdbool.h>

/* Whether the descriptor is the stream that JOURNAL_STREAM names. The variable alone does not tell,
 * since children inherit it. */
bool journald_reads(int fd);
