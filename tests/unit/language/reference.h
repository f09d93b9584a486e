/* The pattern language done the plain way, for one valid pattern: it multiplies out $or and tries
 * every choice of leaves. It shares no code with the matcher. */
#pragma once

#include <stdbool.h>
#include <yyjson.h>

bool reference_matches(yyjson_val *pattern, yyjson_val *event);
