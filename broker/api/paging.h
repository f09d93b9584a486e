#pragma once

#include "broker/api/call.h"

/* Answers a `struct list_request` with one page of what `query` finds. `describe` fills in a zeroed
 * item of `item_size` bytes. A token is good only for the query that it came from. */
MUST_USE int call_reply_page(struct call *call, struct catalog_query query, size_t item_size,
                             void (*describe)(const struct resource *resource, void *ret));
