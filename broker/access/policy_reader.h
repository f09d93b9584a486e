/* What the parts of the policy compiler share. Whatever fails here gives FAULT_INVALID_INPUT. */
#pragma once

#include <yyjson.h>

#include "base/arena.h"
#include "protocol/fault.h"

struct policy_reader {
    struct arena *arena;   /* The policy's. */
    struct arena *scratch; /* Lasts until the policy is compiled. */
    struct error *error;
    bool has_variables; /* In the older version of the language, ${...} is plain text. */
    size_t searches;    /* Of the conditions so far. */
};

#define policy_refuse(reader, ...) error_set((reader)->error, FAULT_INVALID_INPUT, __VA_ARGS__)

/* Refuses with the user's `text`, quoted, and then `complaint`. */
#define policy_refuse_text(reader, text, complaint)                                                \
    policy_refuse(reader, "%s %s", policy_quote(reader, text), complaint)

const char *policy_quote(struct policy_reader *reader, struct slice text);

/* Returns `result`. If that is a failure, `place` is put before its message. */
MUST_USE int policy_blame(struct policy_reader *reader, const char *place, int result);

/* Refuses all but an object with no repeated key. */
MUST_USE int policy_check_object(struct policy_reader *reader, yyjson_val *value);

struct text_list {
    struct slice *items;
    size_t count;
};

/* Reads a string or a non-empty list of them. `any_scalar` also takes numbers and booleans, as they
 * are written. The result is scratch. */
MUST_USE int policy_read_list(struct policy_reader *reader, yyjson_val *value, bool any_scalar,
                              struct text_list *ret);

void text_list_sort(struct text_list *list);

/* The list must be sorted. */
static inline bool text_list_has(const struct text_list *list, struct slice text) {
    if (list->count <= 1)
        return list->count && slice_equal(list->items[0], text);
    return bsearch(&text, list->items, list->count, sizeof text, compare_slices);
}

/* Sorts the list, and returns a text that is in it twice, or else the absent slice. */
struct slice text_list_find_repeat(struct text_list *list);
