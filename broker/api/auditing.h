/* What the audit log keeps of a call. */
#pragma once

#include "broker/api/call.h"
#include "broker/state/audit_log.h"

/* Adds the call's record to its command, which may be empty, so that both apply or neither. */
void call_attach_record(struct call *call);

/* Leaves a record of a call that is ending, if it deserves one. Nothing waits for the write. */
void call_leave_record(struct call *call);
