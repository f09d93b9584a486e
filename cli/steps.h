/* A change that takes several calls, and so can stop halfway. */
#pragma once

#include "cli/session.h"

struct step {
    bool wanted;
    const char *what;
    const struct operation *operation; /* It must be safe to repeat. */
    const void *input;
    bool done;
};

/* Checks the inputs of all wanted steps, and then takes them in order until one fails. */
MUST_USE int steps_take(struct session *s, struct step *steps, size_t count);

/* After a failure, says which steps of an update were done, if any. */
void steps_report(const struct step *steps, size_t count);
