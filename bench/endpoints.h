/* The settings for a cluster that is the user's own. */
#pragma once

#include "bench/options.h"
#include "bench/settings.h"

/* Fills in `remote`. The workload and its load must be there. */
void endpoints_choose(struct settings *s, const struct options *o);
