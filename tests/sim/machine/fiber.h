/* Threads that take turns on one real thread, under one virtual clock. Running takes no time. When
 * a fiber waits, the clock moves to the earliest waking, and a waking is late by a seeded amount,
 * so the seed decides the order. */
#pragma once

#include "base/macros.h"

#define MS_US ((int64_t)1000)
#define SECOND_US (1000 * MS_US)
#define NEVER_US INT64_MAX

struct process;
struct fiber;

/* Since the run began. */
int64_t fiber_now_us(void);

struct fiber *fiber_start(struct process *process, const char *name, void (*run)(void *),
                          void *argument);

/* Hands the real thread over to the fibers. One of them must end the run. */
_Noreturn void fiber_run_all(void);

/* Of the running fiber. */
struct process *fiber_process(void);
const char *fiber_name(void);

/* Waits until `deadline_us`, or until `channel` is woken. A channel is any address, and is only
 * compared. Callers test their condition again afterwards. */
void fiber_wait(const void *channel, int64_t deadline_us);

/* Brings forward to `time_us` the waking of those that wait on `channel`. */
void fiber_wake_at(const void *channel, int64_t time_us);
void fiber_wake(const void *channel);

void fiber_sleep(int64_t duration_us);
void fiber_join(const struct fiber *f);

/* None of the process's fibers runs before `time_us`. */
void fiber_hold(const struct process *process, int64_t time_us);

/* Drops the process's fibers where they stand. It does not return to one of them. */
void fiber_abandon(const struct process *process);
