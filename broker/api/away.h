/* Work of a call's that would hold up its loop. */
#pragma once

#include "broker/api/call.h"
#include "broker/delivery/workshop.h"

struct workshop *call_workshop(const struct call *call);

/* Runs `work` on that tier's thread, where accounts take turns, and then `then` on the call's loop.
 * `work` may use all that is the call's own, and nothing of its loop's. */
void call_work_away(struct call *call, enum tier tier, void (*work)(struct call *call),
                    void (*then)(struct call *call));
