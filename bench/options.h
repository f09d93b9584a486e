/* The command line, as it was typed. Bad usage ends the process with status 2. */
#pragma once

#include "base/macros.h"

struct options {
    char *workload;
    char *connections, *batch, *size, *groups, *skew, *duplicates, *rate;
    char *seconds, *count, *repeats;
    char *call_size, *call_window, *lead, *backlog, *subscribers, *rounds, *wait;
    char *system, *folder, *trestle, *peer_folder, *events;
    char *endpoint, *webhook, *webhook_url;
    gboolean peers, put_events, json, spread, silent, fifo, tls, orders, by_content, no_sync;
    GPtrArray *owned;
};

void options_read(struct options *ret, char **arguments);
void options_free(struct options *o);

PRINTF(1) _Noreturn void refuse(const char *format, ...);

/* Refuses an option that `is_given` to a workload to which it does not apply. */
void options_confine(const struct options *o, const char *option, bool is_given, bool applies);

/* These give `fallback` for an absent `text`. */
uint64_t options_whole(const char *option, const char *text, uint64_t min, uint64_t max,
                       uint64_t fallback);
double options_positive(const char *option, const char *text, double max, double fallback);
