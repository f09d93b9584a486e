/* The workloads that only Trestle's subscribers can run. docs/benchmarks.md has their steps. */
#pragma once

#include "bench/trial.h"

void subscribers_run_stuck(struct trial *t);
void subscribers_run_fanout(struct trial *t);
void subscribers_run_slow_target(struct trial *t);
