/* What every stored format states about itself. docs/storage.md describes the formats. */
#pragma once

#include "base/error.h"

/* One number covers the journal, its commands, segments and the store. */
#define FORMAT_VERSION 1

/* There is one Raft group, and no key seals anything yet. Formats carry both ids regardless. */
#define RAFT_GROUP_ID 0
#define KEY_ID_NONE 0

static inline int format_check_version(unsigned version, const char *path, struct error *error) {
    if (version <= FORMAT_VERSION)
        return 0;
    return error_set(error, ENOTSUP,
                     "%s is in format %u, from a newer Trestle; this one reads up to format %u",
                     path, version, FORMAT_VERSION);
}
