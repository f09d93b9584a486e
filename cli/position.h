/* A place on a bus, as the command line names it. */
#pragma once

#include "protocol/shape.h"

#define POSITION_HELP "latest, horizon, a time (2026-08-31T07:00:00Z) or an age (10m)"

struct position {
    enum {
        POSITION_LATEST,
        POSITION_HORIZON,
        POSITION_TIME
    } kind;
    int64_t time_ms;
};

/* Anything else than POSITION_HELP names is a usage error about `what`, such as "--from". */
struct position position_parse(const char *what, const char *text);

/* The same for only a time or an age. NULL gives an absent time. */
struct number position_parse_time(const char *what, const char *text);

/* Whether `text` is a length of time, written as an age is. */
bool position_parse_duration(const char *text, int64_t *ret_ms);
