/* The operation tables, each ended by an empty row. */
#pragma once

#include "broker/api/call.h"

extern const struct handler bus_handlers[], cluster_handlers[], failure_handlers[],
    publish_handlers[], read_handlers[], subscriber_handlers[], subscriber_control_handlers[],
    subscriber_status_handlers[], tag_handlers[];
