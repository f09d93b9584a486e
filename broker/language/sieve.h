/* Finds the leaves that pass a condition. */
#pragma once

#include "broker/language/document.h"

struct sieve {
    GHashTable *lists;
};

bool sieve_any(struct sieve *sieve, const struct document *document, const struct path *path,
               const struct condition *condition);
/* Appends their numbers in rising order. */
void sieve_list(struct sieve *sieve, const struct document *document, const struct path *path,
                const struct condition *condition, struct buffer *out);
