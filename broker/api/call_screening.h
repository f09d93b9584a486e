/* The check of a publishing call's entries against its bus's contract. */
#pragma once

#include "broker/api/call.h"
#include "broker/state/publish_screen.h"

/* It must be the first member of the call's notes. */
struct call_screening {
    struct screening screening;
    int (*again)(struct call *call);
};

/* As publish_screen(), for `call->resource`. After false the check goes on in another thread, and
 * then `again` is called, whose failure is the call's. */
MUST_USE bool call_screen(struct call *call, struct publish_writer *writer,
                          int (*again)(struct call *call));
