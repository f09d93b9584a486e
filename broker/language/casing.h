/* Comparing UTF-8 without regard to case: a character of a pattern stands for itself, and for its
 * full lower and upper case. No locale and no normalisation apply. */
#pragma once

#include "base/buffer.h"

/* If `value` starts with some casing of `text`, removes that from it and returns true. */
bool casing_take_prefix(struct slice *value, struct slice text);
bool casing_has_suffix(struct slice value, struct slice text);

/* Appends a form that all casings of `text` share. A few texts that are not casings of each other
 * share it too, so it can find candidates but cannot decide. */
void casing_add_folded(struct buffer *out, struct slice text);
/* Removes the first character of `text`, which has one, and returns its part of that form. */
struct slice casing_take_folded(struct slice *text);
