/* Finds the leaves that pass a condition. Normally it tests each in turn. When many conditions ask
 * about a path with many leaves, that would cost their product, so the leaves are first run through
 * an index of all those conditions. */
#pragma once

#include "broker/language/document.h"

/* A path with more leaves than this is worth the index. */
#define SIEVE_FEW_LEAVES 128

/* All zeros is an empty one. */
struct sieve {
    GHashTable *questions; /* By path and condition. NULL until one is expected. */
    GHashTable *hauls;     /* By path and probe. */
    GHashTable *indexes;   /* By path. */
    size_t term_count;
    uint32_t haul_limit;
    size_t kept_bytes;
    uint64_t tests; /* How many leaves sieve_list() has tested. */
};

/* Optional, for each event: name the patterns that will be asked about, and then prepare. They and
 * the document must last until sieve_clear(). */
void sieve_expect(struct sieve *sieve, const struct event_pattern *pattern,
                  struct path *const *paths);
void sieve_prepare(struct sieve *sieve, const struct document *document);
void sieve_clear(struct sieve *sieve);

bool sieve_any(struct sieve *sieve, const struct document *document, const struct path *path,
               const struct condition *condition);
/* Appends their numbers in rising order. */
void sieve_list(struct sieve *sieve, const struct document *document, const struct path *path,
                const struct condition *condition, struct buffer *out);
