/* The workloads on a queue. Each leaves it empty, and checks every message on the way. */
#pragma once

#include "bench/trial.h"

void queues_run_cycles(struct trial *t);

/* It needs one lone lane. */
void queues_run_backlog(struct trial *t);
