/* Ranges of numbers, searched by a number that they hold. It is a treap, so each operation takes
 * logarithmic time, and a search that much for each result. An empty tree is NULL. */
#pragma once

#include "broker/language/term.h"

/* Set `range`, and do not move it while it is in a tree. */
struct interval {
    struct range range;
    double highest; /* In this subtree. */
    uint32_t priority;
    struct interval *children[2];
};

void interval_tree_insert(struct interval **tree, struct interval *interval);
void interval_tree_remove(struct interval **tree, struct interval *interval);

/* `visit` must not change the tree. */
void interval_tree_search(struct interval *tree, double number,
                          void (*visit)(void *context, struct interval *interval), void *context);
