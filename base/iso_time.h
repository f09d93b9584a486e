#pragma once

#include "base/macros.h"
#include "base/slice.h"

/* Reads an ISO 8601 time, to the millisecond below it. One that names no zone is refused rather
 * than guessed at, and so is one that text_add_time() could not write. */
MUST_USE bool iso_time_parse(struct slice text, int64_t *ret_ms);
