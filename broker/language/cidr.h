/* Blocks of IP addresses. An address is spelled as text, so that a block is a prefix: "4" or "6",
 * and then "0" or "1" for each bit. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Empty if `text` is not an address. Valid until the thread's next call. */
struct slice cidr_spell_address(struct slice text);

/* Gives the prefix that "address/bits" stands for. -EINVAL, with the reason. */
MUST_USE int cidr_parse(struct arena *arena, struct slice text, struct slice *ret,
                        struct error *error);
