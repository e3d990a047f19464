#include "decoder/analysis/profile/call_tree.h"

#include <stdlib.h>

struct call_tree call_tree_start(const struct profile *profile, enum tree_kind kind)
{
    return (struct call_tree){.profile = profile, .kind = kind, .nodes.value_size = sizeof(struct tree_node)};
}

void call_tree_add(struct call_tree *tree, uint32_t stack_number)
{
    const struct stack stack = profile_stack(tree->profile, stack_number);
    const amount weight = stack.tally->weight[0];
    struct tree_node *node = &tree->root;
    node->total += weight;
    for (uint32_t i = 0; i < stack.depth; i++) {
        const uint32_t frame =
            stack.frames[tree->kind == TREE_OF_FUNCTIONS_REVERSED ? i : stack.depth - 1 - i];
        const uint32_t label =
            tree->kind == TREE_OF_FRAMES ? frame : profile_frame(tree->profile, frame)->function;
        struct tree_node *child =
            table_put(&tree->nodes, (uint32_t[]){node->number, label}, 2 * sizeof label);
        tree->failed |= !child;
        if (!child)
            return;
        if (!child->parent)
            *child = (struct tree_node){.label = label, .number = table_count(&tree->nodes), .parent = node};
        node = child;
        node->total += weight;
    }
    node->self += weight;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct tree_node *a = *(struct tree_node *const *)left, *b = *(struct tree_node *const *)right;
    const struct call_tree *tree = context;
    if (a->parent != b->parent)
        return COMPARE(a->parent->number, b->parent->number);
    if (tree->kind != TREE_OF_FRAMES)
        return COMPARE(a->label, b->label);
    return a->total != b->total ? COMPARE(b->total, a->total)
                                : strcmp(profile_frame_name(tree->profile, a->label),
                                         profile_frame_name(tree->profile, b->label));
}

bool call_tree_finish(struct call_tree *tree)
{
    const uint32_t count = table_count(&tree->nodes);
    struct tree_node **nodes = tree->failed ? NULL : calloc((size_t)count + 1, sizeof *nodes);
    if (!nodes)
        return false;
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = table_value(&tree->nodes, i);
    qsort_r(nodes, count, sizeof *nodes, compare_nodes, tree);
    for (uint32_t i = count; i-- > 0;) {
        nodes[i]->next_sibling = nodes[i]->parent->first_child;
        nodes[i]->parent->first_child = nodes[i];
    }
    free(nodes);
    return true;
}

void call_tree_release(struct call_tree *tree)
{
    table_release(&tree->nodes);
}
