/* A long list of one operator, as anything-but may have, in an order that lets a value find the few
 * items that could pass it. Each item has a key that such a value starts with, or for a suffix ends
 * with, once any case is folded. */
#pragma once

#include "broker/language/term.h"

/* The items are of one kind, and must outlive it. NULL if terms_pass() is as quick for them. */
const struct lexicon *lexicon_new(struct arena *arena, const struct term *items, size_t count);

/* Whether any item passes. */
bool lexicon_passes(const struct lexicon *lexicon, const struct value *value);
