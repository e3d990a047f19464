#include "decoder/reader/torch/tree.h"

#include <json-c/json.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MEMBERS_SEARCHED_MAX = 64
};

bool tree_fail(struct tree *tree, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(tree->fault, sizeof tree->fault, format, arguments);
    va_end(arguments);
    return false;
}

bool tree_add(struct tree *tree, struct node node, node_id *id)
{
    *id = 0;
    if (tree->nodes.count == TREE_NODES_MAX)
        return tree_fail(tree, "it holds more than %d values", TREE_NODES_MAX);
    if ((tree->nodes.count == 0 && !ARRAY_PUSH(&tree->nodes, (struct node){0})) ||
        !ARRAY_PUSH(&tree->nodes, node))
        return tree_fail(tree, "out of memory");
    *id = (node_id)tree->nodes.count - 1;
    return true;
}

bool tree_append(struct tree *tree, node_id container, node_id item)
{
    return ARRAY_PUSH(&tree->nodes.items[container].items, item) || tree_fail(tree, "out of memory");
}

static bool add_text(struct tree *tree, const char *text, size_t size, node_id *id)
{
    return tree_add(tree, (struct node){NODE_TEXT, .text = {text, (uint32_t)size}}, id);
}

/* json-c bounds the depth. */
static bool add_json(struct tree *tree, struct json_object *value, node_id *id)
{
    node_id key = 0, item = 0;
    bool good;
    switch (json_object_get_type(value)) {
    case json_type_string:
        return add_text(tree, json_object_get_string(value), (size_t)json_object_get_string_len(value), id);
    case json_type_int:
    case json_type_boolean:
        return tree_add(tree, (struct node){NODE_NUMBER, .number = json_object_get_int64(value)}, id);
    case json_type_array:
        good = tree_add(tree, (struct node){NODE_LIST, .items = {0}}, id);
        for (size_t i = 0; good && i < json_object_array_length(value); i++)
            good = add_json(tree, json_object_array_get_idx(value, i), &item) && tree_append(tree, *id, item);
        return good;
    case json_type_object:
        good = tree_add(tree, (struct node){NODE_DICT, .items = {0}}, id);
        json_object_object_foreach(value, name, member)
        {
            good = good && add_text(tree, name, strlen(name), &key) && add_json(tree, member, &item) &&
                   tree_append(tree, *id, key) && tree_append(tree, *id, item);
        }
        return good;
    default:
        return tree_add(tree, (struct node){0}, id);
    }
}

bool tree_read_json(struct tree *tree, const char *bytes, size_t size)
{
    /* json-c takes most of a kilobyte for an object, so they are counted first. */
    size_t containers = 0;
    for (size_t i = 0; i < size; i++)
        containers += bytes[i] == '{' ? 8 : bytes[i] == '[' || bytes[i] == ',';
    if (containers > TREE_NODES_MAX || size > INT_MAX)
        return tree_fail(tree, "it holds more than %d values", TREE_NODES_MAX);
    struct json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return tree_fail(tree, "out of memory");
    tree->json = json_tokener_parse_ex(tokener, bytes, (int)size);
    const enum json_tokener_error error = json_tokener_get_error(tokener);
    const size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    if (error != json_tokener_success)
        return tree_fail(tree, "at byte %zu: %s", end,
                         error == json_tokener_continue ? "it is cut off" : json_tokener_error_desc(error));
    return add_json(tree, tree->json, &tree->root);
}

void tree_release(struct tree *tree)
{
    for (size_t i = 0; i < tree->nodes.count; i++) {
        if (tree->nodes.items[i].type >= NODE_LIST)
            free(tree->nodes.items[i].items.items);
    }
    free(tree->nodes.items);
    json_object_put(tree->json);
}

size_t tree_count(const struct tree *tree, node_id container)
{
    const struct node *node = &tree->nodes.items[container];
    return node->type >= NODE_LIST ? node->items.count : 0;
}

node_id tree_item(const struct tree *tree, node_id container, size_t index)
{
    return index < tree_count(tree, container) ? tree->nodes.items[container].items.items[index] : 0;
}

node_id tree_member(const struct tree *tree, node_id dict, const char *key)
{
    const struct text wanted = text_from(key);
    const size_t count = tree->nodes.items[dict].type == NODE_DICT ? tree_count(tree, dict) / 2 : 0;
    for (size_t i = 0; i < count && i < MEMBERS_SEARCHED_MAX; i++) {
        if (text_equals(tree_text(tree, tree_item(tree, dict, 2 * i)), wanted))
            return tree_item(tree, dict, 2 * i + 1);
    }
    return 0;
}

int64_t tree_number(const struct tree *tree, node_id id, int64_t fallback)
{
    return tree->nodes.items[id].type == NODE_NUMBER ? tree->nodes.items[id].number : fallback;
}

struct text tree_text(const struct tree *tree, node_id id)
{
    return tree->nodes.items[id].type == NODE_TEXT ? tree->nodes.items[id].text : (struct text){"", 0};
}
