#pragma once

#include "cli/session.h"

/* A whole command, which prints a bus's tally by source and type, from an operation that gives a
 * `struct census_view`. `what` completes "3 events on orders ...". */
int unmatched_run_for_bus(const char *summary, const char *example,
                          const struct operation *operation, const char *what, int argc,
                          char **argv);
