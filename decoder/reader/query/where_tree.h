/* An expression as where_parse.c builds it, where_bind.c resolves it and where_match.c runs it. */
#ifndef UTRACE_READER_QUERY_WHERE_TREE_H
#define UTRACE_READER_QUERY_WHERE_TREE_H

#include "decoder/reader/query/record_view.h"
#include "decoder/reader/query/where.h"

#define NO_NODE UINT32_MAX

enum relation {
    RELATION_SET, /* No operator: not zero, or not empty. */
    RELATION_EQUAL,
    RELATION_LESS,
    RELATION_AT_MOST,
    RELATION_GREATER,
    RELATION_AT_LEAST,
    RELATION_GLOB,
};

/* A value as typed. What it means depends on the field that it meets. */
struct word {
    const char *text; /* Null if there is none. */
    size_t size;
    bool is_quoted;
};

/* What a test compares with. One that is neither number nor text equals nothing. */
struct comparison {
    bool has_mask;
    uint64_t mask;
    bool is_number;
    long double number;
    struct text text;
};

/* `name [& mask] [relation value]` */
struct test {
    const char *name;
    struct word mask;
    struct word value;
    enum relation relation;
    bool is_negated; /* != and !~ */

    enum builtin builtin;    /* What it tests where there is no such field or argument. */
    struct comparison plain; /* For that and for arguments, which name no values. */
    bool is_field;           /* Of some layout. */
    bool was_tried;
    bool was_found;
};

/* A test as it applies to one layout. */
struct bound_test {
    struct column column; /* Zeroed if the layout lacks it. */
    struct column other;  /* Zeroed unless the value names another field. */
    struct comparison comparison;
};

enum node_kind {
    NODE_TEST,
    NODE_NOT,
    NODE_AND,
    NODE_OR,
};

struct node {
    enum node_kind kind;
    uint32_t first; /* The test, or the first operand. */
    uint32_t next;  /* The parent's next operand, or NO_NODE. */
};

struct where {
    ARRAY_OF(struct node) nodes;
    ARRAY_OF(struct test) tests;
    uint32_t root;
    struct table words;
    struct record_types types;
    struct table layouts;     /* Numbers their addresses. */
    struct bound_test *bound; /* For each layout, each test. */
    const struct ut_layout *last_layout;
    const struct bound_test *last_bound;
};

#endif
