/* A change that takes several calls, and so can stop halfway. */
#pragma once

#include "cli/session.h"

struct step {
    bool wanted;
    const char *what;
    const struct operation *operation; /* It must be safe to repeat. */
    const void *input;
};

/* Checks the inputs of all wanted steps, and then takes them in order until one fails.
 * `passed` is then the index of the first step that was not taken. */
MUST_USE int steps_take(struct session *s, const struct step *steps, size_t count, size_t *passed);

/* After a failure, says which steps of an update were done, if any. */
void steps_report(const struct step *steps, size_t passed);
