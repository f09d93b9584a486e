/* The rule of arrays.h for all of a pattern's combinations at once, in one pass over the event.
 * Each element and array yields the set of combinations that can be met inside it, as bits.
 *
 * That is exact as long as each element keeps a field's leaves together. Where it has them in two
 * arrays, or both in and beside an array of objects, the field is taken on trust. */
#pragma once

#include "broker/language/document.h"

#define COMBINATION_WORDS (ROUND_UP(PATTERN_COMBINATIONS_MAX, 64) / 64)

/* A bit for each combination, in the order that they were added. */
typedef uint64_t combination_set __attribute__((vector_size(COMBINATION_WORDS * 8), aligned(8)));

static inline bool combination_set_is_empty(const combination_set *set) {
    uint64_t any = 0;
    for (size_t i = 0; i < COMBINATION_WORDS; i++)
        any |= (*set)[i];
    return any == 0;
}

struct sweep;

/* `paths` are those of the pattern's fields. All three are borrowed. */
struct sweep *sweep_new(const struct document *document, const struct event_pattern *pattern,
                        struct path *const *paths);
void sweep_free(struct sweep *sweep);

/* Adds a combination. Its conditions on paths that are not nested must be known to hold. */
void sweep_add(struct sweep *sweep, const uint16_t *conditions, size_t count);

/* True if some combination is met for certain. If not, only those in `ret_possible` may be. */
bool sweep_run(struct sweep *sweep, combination_set *ret_possible);
