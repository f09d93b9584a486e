/* The thread that compresses sealed blocks and writes them to segments, off the reply path. It
 * also bounds the cache of newest blocks that all buses share. A failed write is retried until it
 * works: until then the journal has the records. */
#pragma once

#include "storage/folder.h"

struct block;
struct bus_log;
struct log_writer;

struct log_writer *log_writer_start(struct folder *folder);

/* From now on a failed write ends the writing, and log_writer_wait() then fails. */
void log_writer_give_up(struct log_writer *w);

/* Drops what is still unwritten. */
void log_writer_stop(struct log_writer *w);

void log_writer_submit(struct log_writer *w, struct bus_log *log, struct block *block);

/* Names all the blocks submitted so far. */
uint64_t log_writer_ticket(struct log_writer *w);

/* Waits until they are written, though not synced. False if the writer gave up. */
bool log_writer_wait(struct log_writer *w, uint64_t ticket);

/* Waits while too many bytes are unwritten, unless the disk is failing, and returns how many. */
size_t log_writer_throttle(struct log_writer *w);
