/* A place on a bus, as --from names it. */
#pragma once

#include "base/macros.h"

#define POSITION_HELP "latest, horizon, a time (2026-08-31T07:00:00Z) or an age (10m)"

struct position {
    enum {
        POSITION_LATEST,
        POSITION_HORIZON,
        POSITION_TIME
    } kind;
    int64_t time_ms;
};

/* Anything else than POSITION_HELP names is a usage error. */
struct position position_parse(const char *text);
