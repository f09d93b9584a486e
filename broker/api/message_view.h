/* A stored message as a receive shows it. */
#pragma once

#include "broker/api/queue_call.h"
#include "broker/event/message.h"

/* With the attributes that `request` asks for, and no handle. It copies what it needs into the
 * call's arena, and leaves room for one more system attribute. */
struct received_message message_view(struct call *call, const struct receive_request *request,
                                     const struct message *message, const struct taken *taken);
