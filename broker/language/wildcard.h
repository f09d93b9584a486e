/* Text in which `*` stands for any run of bytes. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define WILDCARD_COMPLEXITY_MAX 10

/* The text around the stars, unescaped. Only the first and last piece can be empty. */
struct wildcard {
    const struct slice *pieces;
    size_t count;
};

/* -EINVAL, with the reason. */
MUST_USE int wildcard_parse(struct arena *arena, struct slice text, struct wildcard *ret,
                            struct error *error);

bool wildcard_matches(const struct wildcard *wildcard, struct slice value);

/* Any total order. */
int wildcards_compare(const struct wildcard *a, const struct wildcard *b);

/* Whether one value can match more than WILDCARD_COMPLEXITY_MAX non-empty prefixes of these
 * wildcards at once. A wildcard that is repeated counts once. */
bool wildcards_are_too_complex(const struct wildcard *wildcards, size_t count);
