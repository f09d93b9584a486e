/* What every stored format states about itself. docs/storage.md describes the formats, and
 * docs/development.md how to add one.
 *
 * One number covers the journal, its commands, segments, the store and peer messages. A build reads
 * a range of them, and writes the one that is in force. Only COMMAND_FINALIZE raises that. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* No release wrote an earlier one. A checkpoint that names no format is in this one. */
#define FORMAT_FIRST 4

struct format_range {
    uint32_t oldest;
    uint32_t newest;
};

/* What this build reads and writes. */
extern const struct format_range formats_known;

static inline bool format_is_known(uint64_t version) {
    return version >= formats_known.oldest && version <= formats_known.newest;
}

/* -ENOTSUP unless it is known. `what` names whatever states that version. */
MUST_USE int format_check_version(uint64_t version, const char *what, struct error *error);

/* What to write, on any thread. Apply must go by its state's instead, which replay takes back. */
uint32_t format_in_force(void);

/* Puts a known format in force, unless a newer one is. */
void format_adopt(uint32_t version);

/* There is one Raft group. Formats carry its id regardless. */
#define RAFT_GROUP_ID 0

/* For damage that a node cannot get past. */
#define REJOIN_ADVICE                                                                              \
    "If this node is one of a cluster, move its data folder away and join again with a new token."
