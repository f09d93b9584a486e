/* Takes an authenticated call to its handler, on the node and at the moment that its venue names.
 */
#pragma once

#include "broker/api/call.h"

/* Finds the call's handler, decodes and validates its input, and goes on as a handler does. */
MUST_USE int dispatch_start(struct call *call, const struct wire_request *request);

/* Takes the call to whichever node leads now. */
void dispatch_to_leader(struct call *call);

/* From any thread: serves another node's call on that loop. */
void dispatch_relay(struct api_loop *on, struct relay *relay);
void dispatch_answer_relay(struct call *call, unsigned status, struct slice body);
