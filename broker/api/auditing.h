/* What the audit log keeps of a call. */
#pragma once

#include "broker/api/call.h"
#include "broker/state/audit_log.h"

/* After a change of the cluster's members or leader, this node may be unable to commit. So the
 * request is stored before it runs, and its outcome later if it can be. */
static inline bool call_is_recorded_first(const struct call *call) {
    const struct handler *h = call->handler;
    return h && h->venue == RUNS_ON_LEADER_ONCE && h->audience == FOR_ROOT;
}

/* Adds the call's record to its command, which may be empty, so that both apply or neither. */
void call_attach_record(struct call *call);

/* Leaves a record of a call that is ending, if it deserves one. Nothing waits for the write. */
void call_leave_record(struct call *call);
