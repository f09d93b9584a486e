#include "broker/language/interval_tree.h"

#include "broker/language/hash.h"

static void refresh(struct interval *node) {
    node->highest = node->range.high;
    for (size_t side = 0; side < 2; side++)
        if (node->children[side])
            node->highest = MAX(node->highest, node->children[side]->highest);
}

/* Equal low ends are ordered by address. */
static size_t side_for(const struct interval *node, const struct interval *interval) {
    if (interval->range.low != node->range.low)
        return interval->range.low > node->range.low;
    return (uintptr_t)interval > (uintptr_t)node;
}

/* Puts a child in its parent's place. */
static void lift(struct interval **tree, size_t side) {
    struct interval *parent = *tree, *child = parent->children[side];
    parent->children[side] = child->children[!side];
    child->children[!side] = parent;
    refresh(parent);
    refresh(child);
    *tree = child;
}

void interval_tree_insert(struct interval **tree, struct interval *interval) {
    struct interval *node = *tree;
    if (!node) {
        *interval = (struct interval){.range = interval->range,
                                      .highest = interval->range.high,
                                      .priority = hash_bytes(SLICE(""), (uintptr_t)interval)};
        *tree = interval;
        return;
    }
    size_t side = side_for(node, interval);
    interval_tree_insert(&node->children[side], interval);
    if (node->children[side]->priority > node->priority)
        lift(tree, side);
    else
        refresh(node);
}

void interval_tree_remove(struct interval **tree, struct interval *interval) {
    ASSERT(*tree);
    struct interval *left = interval->children[0], *right = interval->children[1];
    if (*tree == interval && (!left || !right)) {
        *tree = left ? left : right;
        return;
    }
    if (*tree == interval)
        lift(tree, right->priority > left->priority);
    interval_tree_remove(&(*tree)->children[side_for(*tree, interval)], interval);
    refresh(*tree);
}

void interval_tree_search(struct interval *tree, double number,
                          void (*visit)(void *context, struct interval *interval), void *context) {
    for (; tree && tree->highest >= number; tree = tree->children[1]) {
        interval_tree_search(tree->children[0], number, visit, context);
        if (tree->range.low > number)
            return;
        if (tree->range.high >= number)
            visit(context, tree);
    }
}
