/* Takes an authenticated call to its handler, on the node and at the moment that its venue names.
 */
#pragma once

#include "broker/api/call.h"

/* Sets the call's handler, or fails with FAULT_UNKNOWN_OPERATION. */
MUST_USE int dispatch_find(struct call *call, struct slice service, struct slice name);

/* Decodes and validates the call's input, and goes on as a handler does. */
MUST_USE int dispatch_start(struct call *call, struct slice body);

/* Takes the call to whichever node leads now. */
void dispatch_to_leader(struct call *call);

/* From any thread: serves another node's call on that loop. */
void dispatch_relay(struct api_loop *on, struct relay *relay);
void dispatch_answer_relay(struct call *call, unsigned status, struct slice body);
