/* Call stacks merged where they start alike. A label is any number: a frame, a function or a text. */
#ifndef UTRACE_ANALYSIS_PROFILE_CALL_TREE_H
#define UTRACE_ANALYSIS_PROFILE_CALL_TREE_H

#include "decoder/analysis/profile/profile.h"

struct tree_node {
    uint32_t label;
    uint32_t number; /* The root's is 0. */
    amount total[SIDES];
    amount self; /* Of the first side. */
    struct tree_node *parent;
    struct tree_node *first_child; /* These two are set by call_tree_order. */
    struct tree_node *next_sibling;
};

/* It must not move once something is added. */
struct call_tree {
    struct tree_node root;
    struct table nodes;
};

#define CALL_TREE_EMPTY ((struct call_tree){.nodes.value_size = sizeof(struct tree_node)})

typedef int tree_order(const struct tree_node *a, const struct tree_node *b, const struct profile *profile);

/* Both are false for want of memory. */
bool call_tree_add(struct call_tree *tree, const uint32_t *labels, size_t count, const struct tally *tally);
bool call_tree_order(struct call_tree *tree, tree_order *order, const struct profile *profile);

void call_tree_release(struct call_tree *tree);

#endif
