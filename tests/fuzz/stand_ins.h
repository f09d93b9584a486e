/* What stands in for the steady clock, the log, the network and the journal's files. No socket is
 * opened, and only a fatal line is logged. */
#pragma once

#include "base/buffer.h"
#include "storage/journal.h"

extern int64_t stand_in_ms;

/* What streams have written. The target frees it. */
extern struct buffer stand_in_sent;

/* Gives the stream that last began to read as many of the bytes as it takes at once. */
size_t stand_in_receive(struct slice bytes);

/* An empty journal in memory, whose files can be far smaller than real ones. One at a time. */
struct journal stand_in_journal(uint64_t file_bytes);
void stand_in_journal_free(struct journal *j);
#define AUTO_JOURNAL __attribute__((cleanup(stand_in_journal_free))) struct journal
