/* Which of a bus's records a subscriber has yet to be given: everything from a frontier on, and
 * sparse runs before it. It does no I/O. Stored, in varints:
 *
 *   | frontier | run ... |      run: | gap since the last | count | attempts | first attempt ms |
 */
#pragma once

#include "base/buffer.h"

struct attempts {
    uint32_t count; /* That have failed. */
    int64_t first_ms;
};

struct cursor_run {
    uint64_t offset;
    uint64_t count;
    struct attempts attempts;
};

/* What is still to be read. Records that were read, and are not settled, are the dispatcher's. */
struct cursor {
    GArray *runs; /* struct cursor_run, in order. Only a restart leaves any. */
    guint next_run;
    uint64_t frontier;
};

/* An empty `stored` starts at `start_offset`. */
void cursor_load(struct cursor *c, struct slice stored, uint64_t start_offset);
void cursor_free(struct cursor *c);

/* The next offset to read. */
uint64_t cursor_peek(const struct cursor *c);

/* Moves past that offset, and returns the attempts that it has had. */
struct attempts cursor_take(struct cursor *c);

/* Gives up on everything before `offset`, and returns how many records that was. */
uint64_t cursor_skip_to(struct cursor *c, uint64_t offset);

/* Stores a cursor, together with records taken from it that are still owed. */
struct cursor_writer {
    struct buffer *out;
    struct cursor_run run;
    uint64_t written_end;
};

struct cursor_writer cursor_write_begin(const struct cursor *c, struct buffer *out);
/* In rising order of offset. */
void cursor_write_owed(struct cursor_writer *w, uint64_t offset, struct attempts attempts);
void cursor_write_end(struct cursor_writer *w, const struct cursor *c);
