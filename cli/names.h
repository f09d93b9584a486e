/* The names that the broker has for a kind of resource, to complete or to correct what is typed. A
 * kind is known by its placeholder in help, such as "BUS". */
#pragma once

#include "cli/session.h"

bool names_has_kind(const char *kind);

/* Each a NUL-terminated `struct slice` that borrows from the session. There are none if the broker
 * does not tell, and the session's error stays as it is. */
struct list names_list(struct session *s, const char *kind);

/* Adds to the session's error the name that is nearest to `given`, if any is near. Returns the
 * error's code, negated. */
int names_suggest(struct session *s, const char *kind, const char *given);
