/* Encodes an event with a few copies. A driver encodes each form of `struct events` once, by any
 * means that leaves the blanks as they are, and each event fills those in. */
#pragma once

#include "bench/events.h"

struct stencil {
    struct buffer text; /* Of all forms. */
    GArray *holes;
    struct stencil_cut *cuts; /* Where each form's text and holes start, and the last ones end. */
};

/* Appends the encoding of one form. It may add blanks of its own, but none for padding. */
typedef void stencil_encoder(const void *context, struct slice form, struct buffer *out);

/* Without an encoder, it gives the events' own text. */
void stencil_init(struct stencil *s, const struct events *events, stencil_encoder *encode,
                  const void *context);
void stencil_free(struct stencil *s);

void stencil_add(const struct stencil *s, const struct event *event, struct buffer *out);
