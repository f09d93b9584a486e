/* What some JSON values have in common: their types and keys, and nothing of their content. */
#pragma once

#include <yyjson.h>

#include "base/arena.h"

#define FORM_DEPTH_MAX 255
#define FORM_PLACES_MAX 1000 /* Distinct members and item types, at any depth. */

enum form_type {
    FORM_NULL = 1,
    FORM_BOOLEAN = 2,
    FORM_NUMBER = 4,
    FORM_STRING = 8,
    FORM_ARRAY = 16,
    FORM_OBJECT = 32,
};

/* All zeros has seen nothing. */
struct form {
    unsigned types;
    struct form *items;
    GTree *members; /* struct form, by `key` */
    size_t object_count;

    struct slice key;
    size_t holder_count; /* How many of its parent's objects have it, */
    size_t last_holder;  /* and which did last. */
};

struct inference {
    struct form root;
    size_t place_count;
    struct arena arena;
};

void inference_free(struct inference *i);
#define AUTO_INFERENCE __attribute__((cleanup(inference_free))) struct inference

/* Widens the root to cover the value, whose keys it borrows. False if that is beyond the limits. */
MUST_USE bool inference_add(struct inference *i, yyjson_val *value);

/* These give that place, which they make if it is new. The object must have been begun: each call
 * of form_begin_object() stands for one more, which has the members that are then asked for. */
void form_begin_object(struct form *f);
struct form *inference_member(struct inference *i, struct form *object, struct slice key);
struct form *inference_items(struct inference *i, struct form *array);

static inline bool form_is_required(const struct form *object, const struct form *member) {
    return member->holder_count == object->object_count;
}

/* The order of keys makes no difference. */
uint64_t form_hash(const struct form *f, uint64_t seed);
