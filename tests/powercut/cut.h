/* The power cut itself, for a machine (see ledger.h) whose processes have all ended. */
#pragma once

#include "base/macros.h"

enum cut_extent {
    CUT_ALL,  /* Everything unsynced is lost. */
    CUT_SOME, /* Each sector, size and name falls back to some state since its last sync. */
};

struct cut_losses {
    uint64_t sectors;
    uint64_t names;
};

/* Afterwards all that is on the disk is durable. */
struct cut_losses cut_power(const char *machine, enum cut_extent extent, uint32_t seed);
