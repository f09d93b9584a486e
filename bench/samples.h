/* A user's own events, from a file of JSON Lines. */
#pragma once

#include "base/macros.h"

/* Each line that is not blank is a JSON object: an event, or {"event": "TEXT"} with the text of
 * one. Returns them as strings without white space between tokens. A fault fails the run, and so
 * does an event of more than `bytes_max`. */
GPtrArray *samples_read(const char *path, size_t bytes_max);
