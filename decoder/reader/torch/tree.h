/* Plain data, as a pickle or JSON holds it. A node may be in several lists, and even in itself. */
#ifndef UTRACE_READER_TORCH_TREE_H
#define UTRACE_READER_TORCH_TREE_H

#include "decoder/reader/query/value.h"
#include "decoder/support/array.h"

enum node_type {
    NODE_NONE,
    NODE_NUMBER, /* Also a bool. A float is a NODE_NONE, since nothing that is read is one. */
    NODE_TEXT,
    NODE_LIST,
    NODE_DICT, /* Its keys and values alternate. */
};

/* An index into a tree's nodes. 0 is always a NODE_NONE. */
typedef uint32_t node_id;

struct node {
    enum node_type type;
    union {
        int64_t number;
        struct text text; /* Within what the tree was read from. */
        ARRAY_OF(node_id) items;
    };
};

enum {
    TREE_NODES_MAX = 1 << 23,
    TREE_FAULT_SIZE = 160,
};

/* Zero-initialise it. */
struct tree {
    ARRAY_OF(struct node) nodes;
    node_id root;
    struct json_object *json;
    char fault[TREE_FAULT_SIZE]; /* The place and the cause, once reading has failed. */
};

/* `bytes` must outlive the tree. Release it even if this fails. */
bool tree_read_json(struct tree *tree, const char *bytes, size_t size);
void tree_release(struct tree *tree);

/* For the readers. Both are false, with the fault set, past the limit or for want of memory. */
bool tree_add(struct tree *tree, struct node node, node_id *id);
bool tree_append(struct tree *tree, node_id container, node_id item);
bool tree_fail(struct tree *tree, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These give 0, or the fallback, where the node is of another type or lacks what is asked for. */
size_t tree_count(const struct tree *tree, node_id container);
node_id tree_item(const struct tree *tree, node_id container, size_t index);
node_id tree_member(const struct tree *tree, node_id dict, const char *key); /* Among the first 64. */
int64_t tree_number(const struct tree *tree, node_id id, int64_t fallback);
struct text tree_text(const struct tree *tree, node_id id);

#endif
