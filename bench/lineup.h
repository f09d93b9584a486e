/* Which systems a run is against, and where their programs are. */
#pragma once

#include "bench/options.h"
#include "bench/settings.h"

/* Fills in `systems` and `jsonata_peer`. The other settings must be there. */
void lineup_choose(struct settings *s, const struct options *o);
