/* What to do next about a refusal. The broker's message says what is wrong, in the API's terms. */
#pragma once

#include "broker/model/common.h"

/* NULL if there is nothing to add. `fault` is an `enum fault`. */
const char *advice_for(const struct operation *operation, int fault);
