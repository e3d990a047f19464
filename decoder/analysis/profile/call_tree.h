/* Call stacks merged where they start alike. */
#ifndef UTRACE_ANALYSIS_PROFILE_CALL_TREE_H
#define UTRACE_ANALYSIS_PROFILE_CALL_TREE_H

#include "decoder/analysis/profile/profile.h"

struct tree_node {
    uint32_t label;  /* A frame or a function. */
    uint32_t number; /* The root's is 0. */
    amount total;    /* These two are of the first side. */
    amount self;
    struct tree_node *parent;
    struct tree_node *first_child; /* These two are set by call_tree_finish. */
    struct tree_node *next_sibling;
};

enum tree_kind {
    TREE_OF_FRAMES,    /* Outermost first. The heaviest of siblings comes first. */
    TREE_OF_FUNCTIONS, /* Outermost first. Siblings go by their numbers. */
    TREE_OF_FUNCTIONS_REVERSED,
};

/* It must not move once something is added. */
struct call_tree {
    const struct profile *profile;
    enum tree_kind kind;
    bool failed;
    struct tree_node root;
    struct table nodes;
};

struct call_tree call_tree_start(const struct profile *profile, enum tree_kind kind);
void call_tree_add(struct call_tree *tree, uint32_t stack_number);

/* False for want of memory, now or before. Release the tree in either case. */
bool call_tree_finish(struct call_tree *tree);
void call_tree_release(struct call_tree *tree);

#endif
