/* Trestle's processes, and the cluster that they form. Faults fail the run. */
#pragma once

#include "bench/driver.h"
#include "protocol/sigv4.h"

#define TRESTLE_COMMIT_THREAD "commit"

/* The root key, which lasts as long as the benchmark. */
struct sigv4_credentials trestle_credentials(void);

/* The driver's start() and settle(). */
void trestle_start(struct system *s);
struct leadership trestle_settle(struct system *s);
