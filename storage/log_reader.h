/* Reads a bus log in order, on any thread: from memory near the end, else from segments. */
#pragma once

#include "storage/bus_log.h"

struct log_reader {
    struct bus_log *log;
    uint64_t offset; /* Of the next record. The caller may move it. */
    bool uses_cache; /* Others will soon want the same blocks. */

    struct block *block;
    uint64_t block_offset; /* Of its first record. Its own bounds change while it is open. */
    struct slice rest;     /* Of the block, after `record`. */
    uint64_t rest_offset;  /* Of the first record in `rest`. */
    uint64_t rest_end;
    struct record record;
};

/* The log must outlive the reader. */
static inline struct log_reader log_reader_at(struct bus_log *log, uint64_t offset) {
    return (struct log_reader){.log = log, .offset = offset};
}

/* Lets go of the current block. The reader can still be used. */
void log_reader_release(struct log_reader *r);
#define AUTO_READER __attribute__((cleanup(log_reader_release))) struct log_reader

/* The same, but only if blocks are getting short of memory. For a reader that may now wait. */
void log_reader_rest(struct log_reader *r);

/* 1: `r->record` is the next record, valid until the next call. 0: there is none yet.
 * -ERANGE: the offset is no longer kept. -ENOKEY: the log is locked. Any other failure is damage or
 * a failing disk. After a failure the reader has not moved. */
MUST_USE int log_reader_next(struct log_reader *r, struct error *error);

/* The first kept offset whose record is from `time_ms` or later, or else the end. */
MUST_USE int log_offset_at(struct bus_log *log, int64_t time_ms, uint64_t *ret,
                           struct error *error);
