/* Goes through the plain patterns that a pattern's $ors stand for, without storing them. */
#pragma once

#include "broker/language/pattern.h"

struct expansion {
    /* Optional. False skips every combination that has this condition. */
    bool (*admit)(void *context, size_t condition);
    /* Gets one combination's conditions, the last in the text first, one for each of its fields.
     * True ends the run. */
    bool (*visit)(void *context, const uint16_t *conditions, size_t count);
    void *context;
    /* Optional. An $or that would make more combinations than this is left out, with whatever it
     * might replace. An event that matches the pattern still meets one of those visited. */
    size_t combinations_max;
};

/* True if `visit` ended it. */
bool expansion_run(const struct event_pattern *pattern, const struct expansion *expansion);
