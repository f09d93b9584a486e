/* Turns a block as it is kept into one that can be read. Both fail as storage/log_keys.h says,
 * and with -EBADMSG if it does not hold the records that it claims. */
#pragma once

#include "storage/bus_log.h"

/* Of a stored block that is intact. */
MUST_USE int block_open_stored(struct bus_log *log, struct slice stored, struct block **ret,
                               struct error *error);

/* Of the records of a veiled block, from `first_offset` on. */
MUST_USE int block_open_veiled(struct bus_log *log, struct slice records, uint64_t first_offset,
                               struct block **ret, struct error *error);
