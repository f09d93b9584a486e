/* An event cut down to what the patterns look at: its leaves at known paths, and the array
 * elements that they lie in. Leaves are numbered so that each element holds a run of them. */
#pragma once

#include "broker/language/path.h"
#include "broker/language/vector.h"

struct leaf {
    struct value value;
    yyjson_val *json;
    struct path *path;
    uint32_t element; /* The innermost. */
};

/* An object or array inside an array. Number 0 is the event itself. */
struct element {
    uint32_t first_leaf;
    uint32_t end_leaf;
    uint32_t array;
    uint32_t depth;
    uint32_t parent;
    uint32_t shortcut; /* A farther ancestor, so that any is reached in logarithmic time. */
};

/* Its run holds the leaves of its elements. Bare leaves belong to whatever holds the array. */
struct array {
    uint32_t first_leaf;
    uint32_t end_leaf;
    const struct path *path;
};

/* Leaf numbers in rising order. */
struct leaf_list {
    const uint32_t *at;
    const uint32_t *end;
};

/* All zeros is an empty document. */
struct document {
    struct buffer leaves;
    struct buffer elements;
    struct buffer arrays;
    struct buffer paths;   /* Those with leaves, as path_ref. */
    struct buffer by_path; /* Leaf numbers. */
};

typedef struct path *path_ref;

/* Reads each JSON value against the root at the same index; a NULL has no leaves. The values are
 * borrowed, and no path may be released, until document_clear(). It recurses once for each level
 * of nesting, which the caller must have bounded. */
void document_read(struct document *d, struct path *roots, yyjson_val *const *json, size_t count);
void document_clear(struct document *d);
void document_free(struct document *d);

static inline const struct leaf *document_leaf(const struct document *d, uint32_t number) {
    return VECTOR_ITEMS(&d->leaves, struct leaf) + number;
}

static inline const struct element *document_element(const struct document *d, uint32_t number) {
    return VECTOR_ITEMS(&d->elements, struct element) + number;
}

static inline const struct array *document_array(const struct document *d, uint32_t number) {
    return VECTOR_ITEMS(&d->arrays, struct array) + number;
}

static inline struct leaf_list document_leaves_at(const struct document *d,
                                                  const struct path *path) {
    const uint32_t *first = VECTOR_ITEMS(&d->by_path, uint32_t) + path->first_leaf;
    return (struct leaf_list){first, first + path->leaf_count};
}

/* The depth of the innermost element around both leaves. */
uint32_t document_shared_depth(const struct document *d, uint32_t first_leaf, uint32_t last_leaf);

/* The element at that depth around a leaf. NULL if the leaf is not so deep. */
const struct element *document_enclosing(const struct document *d, uint32_t leaf, uint32_t depth);
