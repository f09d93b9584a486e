/* The question before a command destroys events. Only a person at a terminal is asked. */
#pragma once

#include "cli/session.h"

#define CONSENT_OPTION(s)                                                                          \
    OPTION_FLAG("yes", &(s).has_consent, "Do not ask first, as it does on a terminal",             \
                .letter = 'y')

/* The text is a question without its mark. -ECANCELED: the answer was not yes. */
MUST_USE PRINTF(2) int consent_ask(struct session *s, const char *format, ...);
