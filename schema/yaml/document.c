#include "schema/yaml/document.h"

#include <nettle/base64.h>
#include <stdalign.h>

#include "schema/yaml/name_index.h"
#include "schema/yaml/syntax.h"

enum {
    DEPTH_MAX = 32,
    /* With aliases written out. A node weighs 1, and 1 more for each 32 bytes of text. */
    WEIGHT_MAX = 2 * 1000 * 1000,
    BYTES_PER_WEIGHT = 32,
    CHUNK_SIZE = 64 * 1024,
};

struct chunk {
    struct chunk *previous;
    size_t left;
    alignas(8) uint8_t bytes[];
};

struct ut_document {
    const struct ut_node *root;
    struct chunk *chunk;
};

struct builder {
    struct ut_syntax syntax;
    yaml_event_t event;
    struct ut_document *document;
    struct ut_problems *problems;
    struct ut_name_index anchors;
    uint32_t anchor_count;
    uint32_t weight;
    /* The children of all open nodes. */
    const struct ut_node **pending;
    size_t pending_count;
    size_t pending_capacity;
};

void *ut_document_allocate(struct ut_document *document, size_t count, size_t size,
                           struct ut_problems *problems)
{
    const size_t total = (count * size + 7) & ~(size_t)7;
    if (!document->chunk || document->chunk->left < total) {
        const size_t capacity = total > CHUNK_SIZE ? total : CHUNK_SIZE;
        struct chunk *chunk = calloc(1, sizeof *chunk + capacity);
        if (!chunk) {
            ut_problem_no_memory(problems);
            return NULL;
        }
        chunk->previous = document->chunk;
        chunk->left = capacity;
        document->chunk = chunk;
    }
    document->chunk->left -= total;
    return document->chunk->bytes + document->chunk->left;
}

void ut_document_free(struct ut_document *document)
{
    while (document && document->chunk) {
        struct chunk *chunk = document->chunk;
        document->chunk = chunk->previous;
        free(chunk);
    }
    free(document);
}

const struct ut_node *ut_document_root(const struct ut_document *document)
{
    return document->root;
}

static bool advance(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    return ut_syntax_parse(&builder->syntax, &builder->event, builder->problems);
}

static bool add_weight(struct builder *builder, size_t weight)
{
    builder->weight += (uint32_t)weight;
    return builder->weight <= WEIGHT_MAX ||
           ut_problem(builder->problems, ut_place_of_mark(builder->event.start_mark),
                      "with its aliases written out, the file passes the limit of %d values", WEIGHT_MAX);
}

static bool check_depth(struct builder *builder, unsigned depth)
{
    return depth <= DEPTH_MAX || ut_problem(builder->problems, ut_place_of_mark(builder->event.start_mark),
                                            "nesting passes the limit of %d levels", DEPTH_MAX);
}

static bool push(struct builder *builder, const struct ut_node *node)
{
    if (builder->pending_count == builder->pending_capacity) {
        const size_t capacity = 2 * builder->pending_capacity + 64;
        const struct ut_node **pending = realloc(builder->pending, capacity * sizeof *pending);
        if (!pending)
            return ut_problem_no_memory(builder->problems);
        builder->pending = pending;
        builder->pending_capacity = capacity;
    }
    builder->pending[builder->pending_count++] = node;
    return true;
}

static bool is_tag(const yaml_char_t *tag, const char *name)
{
    static const char standard[] = "tag:yaml.org,2002:";
    return tag && strncmp((const char *)tag, standard, sizeof standard - 1) == 0 &&
           strcmp((const char *)tag + sizeof standard - 1, name) == 0;
}

static bool check_tag(struct builder *builder, const struct ut_node *node, const yaml_char_t *tag)
{
    return !tag || is_tag(tag, "str") || is_tag(tag, "int") || is_tag(tag, "bool") || is_tag(tag, "binary") ||
           is_tag(tag, "map") || is_tag(tag, "seq") ||
           ut_problem(builder->problems, node->place, "unknown tag '%.80s'; quote text that starts with '!'",
                      tag);
}

static bool fill_scalar(struct builder *builder, struct ut_node *node)
{
    const __typeof__(builder->event.data.scalar) *scalar = &builder->event.data.scalar;
    size_t length = scalar->length;
    char *text = ut_document_allocate(builder->document, length + 1, 1, builder->problems);
    if (!text || !add_weight(builder, length / BYTES_PER_WEIGHT) || !check_tag(builder, node, scalar->tag))
        return false;
    if (is_tag(scalar->tag, "binary")) {
        struct base64_decode_ctx base64;
        base64_decode_init(&base64);
        if (!base64_decode_update(&base64, &length, (uint8_t *)text, scalar->length,
                                  (const char *)scalar->value) ||
            !base64_decode_final(&base64))
            return ut_problem(builder->problems, node->place, "!!binary text is not valid base64");
    } else {
        memcpy(text, scalar->value, length);
    }
    node->text = text;
    node->is_plain = scalar->style == YAML_PLAIN_SCALAR_STYLE && !scalar->tag;
    return strlen(text) == length ||
           ut_problem(builder->problems, node->place, "text cannot hold a NUL byte");
}

static bool is_merge_key(const struct ut_node *key)
{
    return key->is_plain && strcmp(key->text, "<<") == 0;
}

/* Pushes the pairs whose keys are new. */
static bool merge_mapping(struct builder *builder, struct ut_name_index *keys, const struct ut_node *mapping)
{
    if (mapping->kind != UT_NODE_MAPPING)
        return ut_problem(builder->problems, mapping->place, "'<<' takes a mapping or a list of mappings");
    for (uint32_t i = 0; i < mapping->count; i += 2) {
        void **first = ut_name_index_slot(keys, mapping->children[i]->text);
        if (!first)
            return ut_problem_no_memory(builder->problems);
        if (*first)
            continue;
        *first = (void *)mapping->children[i];
        if (!push(builder, mapping->children[i]) || !push(builder, mapping->children[i + 1]))
            return false;
    }
    return true;
}

/* Checks the keys of the pairs from `start` on, and puts in the place of a merge key what it brings. */
static bool settle_pairs(struct builder *builder, struct ut_name_index *keys, size_t start)
{
    const struct ut_node *merged = NULL;
    size_t kept = start;
    for (size_t i = start; i < builder->pending_count; i += 2) {
        const struct ut_node *key = builder->pending[i];
        if (key->kind != UT_NODE_SCALAR)
            return ut_problem(builder->problems, key->place, "a key must be a name or a number");
        void **first = ut_name_index_slot(keys, key->text);
        if (!first)
            return ut_problem_no_memory(builder->problems);
        if (*first)
            return ut_problem(builder->problems, key->place, "duplicate key '%.80s', first on line %u",
                              key->text, ((const struct ut_node *)*first)->place.line);
        *first = (void *)key;
        if (is_merge_key(key)) {
            merged = builder->pending[i + 1];
        } else {
            builder->pending[kept++] = key;
            builder->pending[kept++] = builder->pending[i + 1];
        }
    }
    builder->pending_count = kept;
    if (!merged || merged->kind != UT_NODE_LIST)
        return !merged || merge_mapping(builder, keys, merged);
    for (uint32_t i = 0; i < merged->count; i++) {
        if (!merge_mapping(builder, keys, merged->children[i]))
            return false;
    }
    return true;
}

static const struct ut_node *build_node(struct builder *builder, unsigned depth);

static bool fill_collection(struct builder *builder, struct ut_node *node, unsigned depth)
{
    const size_t start = builder->pending_count;
    for (;;) {
        if (!advance(builder))
            return false;
        if (builder->event.type == YAML_SEQUENCE_END_EVENT || builder->event.type == YAML_MAPPING_END_EVENT)
            break;
        const struct ut_node *child = build_node(builder, depth + 1);
        if (!child || !push(builder, child))
            return false;
        if (child->height >= node->height)
            node->height = child->height + 1;
    }
    struct ut_name_index keys = {0};
    const bool settled = node->kind == UT_NODE_LIST || settle_pairs(builder, &keys, start);
    ut_name_index_release(&keys);
    if (!settled)
        return false;
    node->count = (uint32_t)(builder->pending_count - start);
    node->children =
        ut_document_allocate(builder->document, node->count, sizeof *node->children, builder->problems);
    for (uint32_t i = 0; node->children && i < node->count; i++)
        node->children[i] = builder->pending[start + i];
    builder->pending_count = start;
    return node->children != NULL;
}

static const struct ut_node *follow_alias(struct builder *builder, unsigned depth)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    const struct ut_node *node = ut_name_index_find(&builder->anchors, name);
    /* A node has no weight until it is complete. */
    if (node && node->weight > 0)
        return add_weight(builder, node->weight) && check_depth(builder, depth + node->height) ? node : NULL;
    ut_problem(builder->problems, ut_place_of_mark(builder->event.start_mark),
               node ? "the alias *%.80s stands inside its own anchor"
                    : "the alias *%.80s has no anchor before it",
               name);
    return NULL;
}

static bool define_anchor(struct builder *builder, struct ut_node *node, const yaml_char_t *name)
{
    if (!name)
        return true;
    void **slot = ut_name_index_slot(&builder->anchors, (const char *)name);
    if (!slot)
        return ut_problem_no_memory(builder->problems);
    *slot = node;
    builder->anchor_count++;
    return true;
}

/* Builds the node that the current event starts. */
static const struct ut_node *build_node(struct builder *builder, unsigned depth)
{
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(builder, depth);
    const uint32_t weight_before = builder->weight;
    const uint32_t anchors_before = builder->anchor_count;
    struct ut_node *node = ut_document_allocate(builder->document, 1, sizeof *node, builder->problems);
    if (!node || !add_weight(builder, 1) || !check_depth(builder, depth))
        return NULL;
    node->place = ut_place_of_mark(event->start_mark);
    node->text = "";
    bool built;
    if (event->type == YAML_SCALAR_EVENT) {
        built = define_anchor(builder, node, event->data.scalar.anchor) && fill_scalar(builder, node);
    } else {
        const bool is_list = event->type == YAML_SEQUENCE_START_EVENT;
        node->kind = is_list ? UT_NODE_LIST : UT_NODE_MAPPING;
        built =
            define_anchor(builder, node,
                          is_list ? event->data.sequence_start.anchor : event->data.mapping_start.anchor) &&
            check_tag(builder, node,
                      is_list ? event->data.sequence_start.tag : event->data.mapping_start.tag) &&
            fill_collection(builder, node, depth);
    }
    node->weight = builder->weight - weight_before;
    node->holds_anchor = builder->anchor_count != anchors_before;
    return built ? node : NULL;
}

/* Empty documents, as a stray `---` makes, do not count. */
static bool build_document(struct builder *builder)
{
    while (builder->event.type != YAML_STREAM_END_EVENT) {
        const bool root_follows = builder->event.type == YAML_DOCUMENT_START_EVENT;
        if (!advance(builder))
            return false;
        if (!root_follows)
            continue;
        const struct ut_node *root = build_node(builder, 1);
        if (!root)
            return false;
        if (root->is_plain && root->text[0] == '\0')
            continue;
        if (builder->document->root)
            return ut_problem(builder->problems, root->place, "a second YAML document; a schema is only one");
        builder->document->root = root;
    }
    return builder->document->root || ut_problem(builder->problems, (struct ut_place){1, 1},
                                                 "the file is empty; a schema has 'structs'");
}

struct ut_document *ut_document_parse(const void *text, size_t size, struct ut_problems *problems)
{
    struct builder builder = {.problems = problems};
    builder.document = calloc(1, sizeof *builder.document);
    if (!builder.document || !ut_syntax_open(&builder.syntax, text, size)) {
        free(builder.document);
        ut_problem_no_memory(problems);
        return NULL;
    }
    const bool built = build_document(&builder);
    yaml_event_delete(&builder.event);
    ut_syntax_close(&builder.syntax);
    ut_name_index_release(&builder.anchors);
    free(builder.pending);
    if (built)
        return builder.document;
    ut_document_free(builder.document);
    return NULL;
}
