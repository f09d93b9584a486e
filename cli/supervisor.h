/* What the daemon tells systemd, through NOTIFY_SOCKET. Without one, none of it does anything. All
 * is for the thread that runs the broker. */
#pragma once

#include "broker/broker.h"

/* Returns how often it needs supervisor_pulse(), or 0 for never. */
int64_t supervisor_start(void);

/* `failure` is NULL after a clean stop. */
void supervisor_finish(const struct error *failure);

void supervisor_ready(const char *url);
void supervisor_enter(enum broker_phase phase);

/* Every loop has turned. It feeds the watchdog, or before readiness puts off the start timeout. */
void supervisor_pulse(void);

void supervisor_begin_reload(void);
/* What the reload left undone. It stays in the status until the next one. */
void supervisor_note(const char *note);
void supervisor_end_reload(void);
