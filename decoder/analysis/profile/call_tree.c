#include "decoder/analysis/profile/call_tree.h"

#include <stdlib.h>

static void weigh(struct tree_node *node, const struct tally *tally)
{
    for (unsigned side = 0; side < SIDES; side++)
        node->total[side] += tally->weight[side];
}

bool call_tree_add(struct call_tree *tree, const uint32_t *labels, size_t count, const struct tally *tally)
{
    struct tree_node *node = &tree->root;
    weigh(node, tally);
    for (size_t i = 0; i < count; i++) {
        const uint32_t key[] = {node->number, labels[i]};
        struct tree_node *child = table_put(&tree->nodes, key, sizeof key);
        if (!child)
            return false;
        if (!child->parent)
            *child =
                (struct tree_node){.label = labels[i], .number = table_count(&tree->nodes), .parent = node};
        node = child;
        weigh(node, tally);
    }
    node->self += tally->weight[0];
    return true;
}

struct ordering {
    tree_order *order;
    const struct profile *profile;
};

static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct tree_node *a = *(struct tree_node *const *)left, *b = *(struct tree_node *const *)right;
    const struct ordering *ordering = context;
    return a->parent != b->parent ? COMPARE(a->parent->number, b->parent->number)
                                  : ordering->order(a, b, ordering->profile);
}

bool call_tree_order(struct call_tree *tree, tree_order *order, const struct profile *profile)
{
    const uint32_t count = table_count(&tree->nodes);
    struct tree_node **nodes = calloc((size_t)count + 1, sizeof *nodes);
    if (!nodes)
        return false;
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = table_value(&tree->nodes, i);
    qsort_r(nodes, count, sizeof *nodes, compare_nodes, &(struct ordering){order, profile});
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
