/* How the benchmark ends early. A run that meets any fault is void, so no error is handed back:
 * the cause is printed, whatever was started is undone, and the process ends. */
#pragma once

#include "base/macros.h"

/* `undo` will run once, on fail() or on SIGINT, SIGTERM or SIGHUP. Call this before any thread
 * starts. Those signals stay blocked, so a child must unblock them. */
void fail_init(void (*undo)(bool interrupted));

/* Keeps `undo` from running while what it reads is changed. fail() may be called in between. */
void fail_hold(void);
void fail_release(void);

/* For `undo`: runs `work` on a thread of its own, and waits. There fail() undoes nothing more. */
void fail_undo_apart(void (*work)(void));

/* Ends the process with status 1. */
PRINTF(1) _Noreturn void fail(const char *format, ...);

/* Prints a line on standard error, with control characters escaped. */
PRINTF(1) void remark(const char *format, ...);
