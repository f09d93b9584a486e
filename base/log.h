/* The daemon's log: one line per message on standard error, from any thread. Control characters
 * are escaped, so that users' text cannot forge a line. Never pass a secret or a target URL.
 * A line starts with its time and level, or for journald with its priority alone. */
#pragma once

#include <stdlib.h>

#include "base/macros.h"

PRINTF(2) void log_line(const char *level, const char *format, ...);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)

/* Ends the process at once, with status 1. The next start recovers as it does from a crash. */
#define log_fatal(...) (log_line("fatal", __VA_ARGS__), _Exit(1))
