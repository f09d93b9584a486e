/* Encodes an event with a few copies. All events of a run have parts of the same sizes, so a driver
 * encodes the blanks of `struct events` once, by any means, and each event fills them in. */
#pragma once

#include "bench/events.h"

#define STENCIL_HOLES_MAX 8

struct stencil {
    struct buffer text;
    struct {
        enum event_part part;
        size_t at;
        size_t size;
    } holes[STENCIL_HOLES_MAX];
    size_t hole_count;
};

/* Copies `text`, and makes a hole of every blank in it. */
void stencil_init(struct stencil *s, const struct events *events, struct slice text);
void stencil_free(struct stencil *s);

void stencil_add(const struct stencil *s, const struct event *event, struct buffer *out);
