/* An expression as where_parse.c builds it, where_bind.c resolves it and where_match.c runs it. */
#ifndef UTRACE_READER_QUERY_WHERE_TREE_H
#define UTRACE_READER_QUERY_WHERE_TREE_H

#include "decoder/reader/query/fields.h"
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

/* What every record has, and what track events and records without a layout have in place of fields. */
enum property {
    PROPERTY_NONE,
    PROPERTY_HOST,
    PROPERTY_RANK,
    PROPERTY_PID,
    PROPERTY_TID,
    PROPERTY_OBJECT,
    PROPERTY_LANE,
    PROPERTY_SEQ,
    PROPERTY_STRUCT,
    PROPERTY_TEXT,
    PROPERTY_EVENT,
    PROPERTY_CATEGORY,
    PROPERTY_NAME,
    PROPERTY_TRACK,
    PROPERTY_VALUE,
    PROPERTY_FLOW,
    PROPERTIES,
};

/* A value as typed. What it means depends on the field that it meets. */
struct word {
    const char *text; /* Null if there is none. */
    size_t size;
    bool is_quoted;
};

/* On both architectures a long double holds every 64-bit integer and every double exactly. */
struct operand {
    bool is_number;
    bool is_text;
    long double number;
    const char *text;
    size_t size;
};

/* What a test compares with. An operand that is neither number nor text equals nothing. */
struct comparison {
    bool has_mask;
    uint64_t mask;
    struct operand value;
};

/* `name [& mask] [relation value]` */
struct test {
    const char *name;
    struct word mask;
    struct word value;
    enum relation relation;
    bool is_negated; /* != and !~ */

    enum property property;
    struct comparison plain; /* For properties and arguments, which name no values. */
    bool is_field;           /* Of some layout. */
    bool was_tried;
    bool was_found;
};

/* A test as it applies to one layout. */
struct bound_test {
    struct field_ref field; /* Zeroed if the layout lacks it. */
    struct field_ref other; /* Zeroed unless the value names another field. */
    struct comparison comparison;
    bool reads_text;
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
    struct table layouts;     /* Numbers their addresses. */
    struct bound_test *bound; /* For each layout, each test. */
    const struct ut_layout *last_layout;
    const struct bound_test *last_bound;
};

#endif
