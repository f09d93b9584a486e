/* Prints the results on standard output, as a table or as one JSON object. */
#pragma once

#include "bench/outcome.h"
#include "bench/settings.h"

/* `outcomes` has one entry for each of the settings' systems. */
void report_print(const struct settings *settings, const struct outcome *outcomes);
