/* Trestle's processes, and the cluster that they form. Faults fail the run. */
#pragma once

#include "bench/driver.h"

#define TRESTLE_COMMIT_THREAD "commit"

/* The user's key, or else the root key, which lasts as long as the benchmark. */
struct sigv4_credentials trestle_credentials(const struct system *s);

/* The driver's start() and settle(). */
void trestle_start(struct system *s);
struct leadership trestle_settle(struct system *s);
