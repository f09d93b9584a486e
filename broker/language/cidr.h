/* Blocks of IP addresses. An address is spelled as text, so that a block is a prefix: "4" or "6",
 * and then "0" or "1" for each bit. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define ADDRESS_SPELLING_BYTES_MAX (1 + 128)

/* The spelling, which lies in `out`. It is empty if `text` is not an address. */
struct slice cidr_spell_address(struct slice text, char out[ADDRESS_SPELLING_BYTES_MAX]);

/* Gives the prefix that "address/bits" stands for. -EINVAL, with the reason. */
MUST_USE int cidr_parse(struct arena *arena, struct slice text, struct slice *ret,
                        struct error *error);
