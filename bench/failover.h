/* The workload that takes the leader from under its writers, round after round. */
#pragma once

#include "bench/trial.h"

void failover_run(struct trial *t);
