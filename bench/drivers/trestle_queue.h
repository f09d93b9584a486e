/* What workloads can do with Trestle's queue beyond `struct driver`. Faults fail the run. */
#pragma once

#include "bench/driver.h"

/* Receives one message, and neither audits nor deletes it. */
void trestle_hold_message(struct system *s);

/* Lets that message be received again. */
void trestle_release_message(struct system *s);
