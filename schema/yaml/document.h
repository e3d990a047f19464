/*
 * A YAML file as a tree, with aliases and merge keys resolved. libyaml's own loader has no limits on nesting
 * or expansion, and knows no merge keys.
 */
#ifndef UTRACE_SCHEMA_YAML_DOCUMENT_H
#define UTRACE_SCHEMA_YAML_DOCUMENT_H

#include "schema/yaml/problems.h"

enum ut_node_kind {
    UT_NODE_SCALAR,
    UT_NODE_LIST,
    UT_NODE_MAPPING,
};

struct ut_node {
    enum ut_node_kind kind;
    bool is_plain;     /* A scalar with no quotes. */
    bool holds_anchor; /* It, or something written in it, defines one. */
    uint8_t height;
    struct ut_place place;
    uint32_t count; /* Of children. A mapping's are key, value, key, value; its keys are distinct scalars. */
    uint32_t weight;
    const struct ut_node **children;
    const char *text; /* Of a scalar; "" for the other kinds. */
};

struct ut_document;

/* Null after reporting problems. */
struct ut_document *ut_document_parse(const void *text, size_t size, struct ut_problems *problems);
void ut_document_free(struct ut_document *document);

const struct ut_node *ut_document_root(const struct ut_document *document);

/* Zeroed memory that lasts as long as the document, or null after reporting the want of it. */
void *ut_document_allocate(struct ut_document *document, size_t count, size_t size,
                           struct ut_problems *problems);

#endif
