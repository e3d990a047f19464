/* The top level of a schema file. Reading goes on after a problem, so that one run shows them all. */
#include "schema/yaml/reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    GLOBS_MAX = 1024, /* Each is tried on each recorded object. */
    SPANS_MAX = 1024,
};

/* A newer file has keys unknown here, so its version is the one thing to report. */
static bool check_version(struct ut_reader *reader, const struct ut_node *root)
{
    for (uint32_t i = 0; i < root->count; i += 2) {
        const struct ut_node *node = root->children[i + 1];
        uint32_t version = UT_SCHEMA_VERSION;
        if (strcasecmp(root->children[i]->text, "version") != 0 || strcmp(node->text, "1.0") == 0)
            continue;
        if (!ut_read_number(reader, node, "'version'", 1, UINT32_MAX, &version))
            return false;
        if (version > UT_SCHEMA_VERSION)
            return ut_problem(reader->problems, node->place,
                              "schema version %u needs a newer utrace; this one reads version %d", version,
                              UT_SCHEMA_VERSION);
    }
    return true;
}

/* The number of entries of a section, which may be left out or empty. */
static size_t count_entries(struct ut_reader *reader, const struct ut_node *section, const char *what)
{
    if (!section || ut_node_is_empty(section) || !ut_read_kind(reader, section, UT_NODE_MAPPING, what))
        return 0;
    return section->count / 2;
}

static void index_name(struct ut_reader *reader, struct ut_name_index *index, const struct ut_node *name,
                       void *value)
{
    if (!ut_read_text(reader, name, "a name", false))
        return;
    void **slot = ut_name_index_slot(index, name->text);
    if (slot)
        *slot = value;
    else
        ut_problem_no_memory(reader->problems);
}

static void read_enums(struct ut_reader *reader, const struct ut_node *section)
{
    struct ut_schema *schema = reader->schema;
    const size_t count = count_entries(reader, section, "'enums'");
    schema->enums = ut_reader_allocate(reader, count, sizeof *schema->enums);
    for (size_t i = 0; schema->enums && i < count && !reader->problems->gave_up; i++) {
        struct ut_schema_enum *result = &schema->enums[schema->enum_count++];
        result->name = section->children[2 * i]->text;
        index_name(reader, &reader->enums, section->children[2 * i], result);
        ut_read_enum(reader, section->children[2 * i + 1], result);
    }
}

static void read_structs(struct ut_reader *reader, const struct ut_node *section)
{
    struct ut_schema *schema = reader->schema;
    const size_t count = count_entries(reader, section, "'structs'");
    schema->structs = ut_reader_allocate(reader, count, sizeof *schema->structs);
    struct ut_struct_source *sources = ut_reader_allocate(reader, count, sizeof *sources);
    if (!schema->structs || !sources)
        return;
    schema->struct_count = count;
    for (size_t i = 0; i < count; i++) {
        const struct ut_node *key = section->children[2 * i];
        schema->structs[i] = (struct ut_schema_struct){.key = key->text, .place = key->place, .alignment = 1};
        sources[i] = (struct ut_struct_source){&schema->structs[i], section->children[2 * i + 1], 0};
        index_name(reader, &reader->structs, key, &sources[i]);
    }
    for (size_t i = 0; i < count && !reader->problems->gave_up; i++)
        ut_read_struct(reader, &sources[i], schema->structs[i].place);
}

/* Of the structs with one label, each recorded layout must have one clear heir. */
static void check_labels(struct ut_reader *reader)
{
    struct ut_name_index claims = {0};
    for (size_t i = 0; i < reader->schema->struct_count && !reader->problems->gave_up; i++) {
        struct ut_schema_struct *claimant = &reader->schema->structs[i];
        char claim[UT_SCHEMA_CLAIM_SIZE];
        ut_schema_claim(claim, claimant->layout->name,
                        claimant->has_fingerprint ? &claimant->fingerprint : NULL);
        void **first = ut_name_index_slot(&claims, claim);
        if (!first)
            ut_problem_no_memory(reader->problems);
        else if (*first)
            ut_problem(reader->problems, claimant->place,
                       "structs '%.80s' and '%.80s' both replace '%.80s'; tell them apart with 'replaces'",
                       ((const struct ut_schema_struct *)*first)->key, claimant->key, claimant->layout->name);
        else
            *first = claimant;
    }
    ut_name_index_release(&claims);
}

static void assign_struct(struct ut_reader *reader, struct ut_schema_object *object, uint32_t buffer_type,
                          const struct ut_node *name)
{
    if (!ut_read_text(reader, name, "a struct's name", false))
        return;
    const struct ut_struct_source *source = ut_name_index_find(&reader->structs, name->text);
    if (!source) {
        struct ut_guess guess = {.word = name->text};
        ut_guess_struct(reader, &guess);
        ut_problem_unknown(reader->problems, name->place, "struct", &guess, "define it under 'structs'");
    } else if (object->structs[buffer_type]) {
        ut_problem(reader->problems, name->place, "buffer type %u already has a struct", buffer_type);
    } else {
        object->structs[buffer_type] = source->result;
    }
}

/* One struct, a list of them from buffer type 0 on, or a mapping by buffer type. */
static void read_object(struct ut_reader *reader, const struct ut_node *node, struct ut_schema_object *object)
{
    if (node->kind == UT_NODE_SCALAR) {
        assign_struct(reader, object, 0, node);
    } else if (node->kind == UT_NODE_LIST && node->count > UT_BUFFER_TYPES) {
        ut_problem(reader->problems, node->place, "an object has at most %d buffer types", UT_BUFFER_TYPES);
    } else if (node->kind == UT_NODE_LIST) {
        for (uint32_t i = 0; i < node->count; i++)
            assign_struct(reader, object, i, node->children[i]);
    } else {
        for (uint32_t i = 0; i < node->count && !reader->problems->gave_up; i += 2) {
            uint32_t buffer_type = 0;
            if (ut_read_number(reader, node->children[i], "a buffer type", 0, UT_BUFFER_TYPES - 1,
                               &buffer_type))
                assign_struct(reader, object, buffer_type, node->children[i + 1]);
        }
    }
}

static void read_objects(struct ut_reader *reader, const struct ut_node *section)
{
    struct ut_schema *schema = reader->schema;
    const size_t count = count_entries(reader, section, "'objects'");
    schema->objects = ut_reader_allocate(reader, count, sizeof *schema->objects);
    size_t globs = 0;
    for (size_t i = 0; schema->objects && i < count && !reader->problems->gave_up; i++) {
        struct ut_schema_object *object = &schema->objects[schema->object_count++];
        object->glob = section->children[2 * i]->text;
        if (ut_schema_is_glob(object->glob) && ++globs == GLOBS_MAX + 1)
            ut_problem(reader->problems, section->children[2 * i]->place, "globs pass the limit of %d",
                       GLOBS_MAX);
        if (ut_read_text(reader, section->children[2 * i], "an object's name", false))
            read_object(reader, section->children[2 * i + 1], object);
    }
}

static void read_spans(struct ut_reader *reader, const struct ut_node *section)
{
    struct ut_schema *schema = reader->schema;
    const size_t count = count_entries(reader, section, "'spans'");
    if (count > SPANS_MAX) {
        ut_problem(reader->problems, section->place, "spans pass the limit of %d", SPANS_MAX);
        return;
    }
    schema->spans = ut_reader_allocate(reader, count, sizeof *schema->spans);
    for (size_t i = 0; schema->spans && i < count && !reader->problems->gave_up; i++)
        ut_read_span(reader, section->children[2 * i], section->children[2 * i + 1],
                     &schema->spans[schema->span_count++]);
}

static void read_root(struct ut_reader *reader, const struct ut_node *root)
{
    if (!ut_read_kind(reader, root, UT_NODE_MAPPING, "a schema, with the keys 'version' and 'structs',") ||
        !check_version(reader, root))
        return;
    struct ut_keyed keys;
    const bool keys_known = ut_read_keys(reader, root, &ut_schema_keys, &keys);
    if (!keys.at[UT_KEY_STRUCTS] && !keys.at[UT_KEY_SPANS]) {
        if (keys_known)
            ut_problem(reader->problems, root->place, "the schema has no 'structs'");
        return;
    }
    read_enums(reader, keys.at[UT_KEY_ENUMS]);
    read_structs(reader, keys.at[UT_KEY_STRUCTS]);
    read_objects(reader, keys.at[UT_KEY_OBJECTS]);
    read_spans(reader, keys.at[UT_KEY_SPANS]);
    if (reader->problems->count == 0)
        check_labels(reader);
}

struct ut_schema *ut_schema_read(const void *text, size_t size, struct ut_problems *problems)
{
    if (size > UT_SCHEMA_FILE_MAX) {
        ut_problem(problems, (struct ut_place){0}, "the file passes the limit of %d MiB for a schema",
                   UT_SCHEMA_FILE_MAX >> 20);
        return NULL;
    }
    struct ut_reader reader = {.schema = calloc(1, sizeof *reader.schema), .problems = problems};
    if (!reader.schema) {
        ut_problem_no_memory(problems);
        return NULL;
    }
    reader.schema->document = ut_document_parse(text, size, problems);
    if (reader.schema->document)
        read_root(&reader, ut_document_root(reader.schema->document));
    ut_name_index_release(&reader.enums);
    ut_name_index_release(&reader.structs);
    if (problems->count == 0)
        return reader.schema;
    ut_schema_free(reader.schema);
    return NULL;
}
