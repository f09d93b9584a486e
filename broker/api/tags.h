/* The handlers for tags in EventBridgeV2, Pipes and Schemas. Each API finds only its own resources.
 */
#pragma once

#include "broker/api/call.h"

int call_change_tags(struct call *call);
int call_list_tags(struct call *call);
