/* A subscriber's place in its stored form. It is owed everything from a frontier on, sparse runs of
 * records before that, and the backlogs of parked lanes. In varints:
 *
 *   | frontier | expired | is finished | lane count | lane ... | run ... |
 *   lane:  | key | resume offset | backlog |
 *   run:   | gap since the last | count | attempts | and if there are any:
 *          | excused | first attempt ms | is listed | */
#pragma once

#include "base/buffer.h"
#include "broker/delivery/window.h"

struct cursor_run {
    uint64_t offset;
    uint64_t count;
    struct attempts attempts;
    bool is_listed;
};

struct cursor_lane {
    uint64_t key;
    uint64_t resume_offset;
    uint64_t backlog;
};

struct cursor {
    uint64_t frontier;
    uint64_t expired; /* How many owed events retention has taken. */
    bool is_finished; /* It has passed its EndPoint. */
    GArray *lanes;    /* struct cursor_lane */
    GArray *runs;     /* struct cursor_run, in order. */
};

/* An empty `stored` starts at `start_offset`. */
void cursor_load(struct cursor *c, struct slice stored, uint64_t start_offset);
void cursor_free(struct cursor *c);

/* Appends the cursor with the first three members of `head`, and what the window amounts to. With
 * `as_delivered`, here and below, the events that are in calls are left out. */
void cursor_write(struct buffer *out, const struct cursor *head, const struct window *w,
                  bool as_delivered);

/* The first offset that the window is owed, or UINT64_MAX. */
uint64_t cursor_first_owed(const struct window *w, bool as_delivered);
