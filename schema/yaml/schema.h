/* What a schema file holds, and its way from and to YAML. docs/schemas.md describes the file. */
#ifndef UTRACE_SCHEMA_YAML_SCHEMA_H
#define UTRACE_SCHEMA_YAML_SCHEMA_H

#include <string.h>

#include "schema/catalog_format.h"
#include "schema/layout.h"
#include "schema/span_format.h"
#include "schema/yaml/placer.h"
#include "schema/yaml/problems.h"

enum {
    UT_SCHEMA_VERSION = 1,
    UT_SCHEMA_FILE_MAX = 16 << 20,
    UT_SCHEMA_CLAIM_SIZE = UT_LAYOUT_TEXT_MAX + 16,
};

struct ut_schema_constant {
    const char *name;
    uint64_t value;
    bool is_negative;
    bool is_bits; /* Written in hex, octal or binary, so that it may set a signed field's top bit. */
    struct ut_place place;
};

struct ut_schema_enum {
    const char *name; /* Null for one that is written inside its field. */
    struct ut_schema_constant *constants;
    uint32_t count;
};

/* What a schema says of a field beyond its struct ut_field, whose name is the label. */
struct ut_schema_field {
    const char *name; /* Unique in its struct. */
    const struct ut_schema_struct *nested;
    const struct ut_schema_enum *names; /* Of its values or flags, or null. */
    struct ut_place place;
};

struct ut_schema_struct {
    const char *key; /* Unique in the schema. The layout's name is the label. */
    const struct ut_layout *layout;
    struct ut_schema_field *fields; /* In step with the layout's. */
    enum ut_arrangement arrangement;
    uint32_t alignment;
    bool is_nested; /* Some field has it as its type. */
    bool has_fingerprint;
    uint32_t fingerprint; /* Of the only recorded layout that it replaces. */
    struct ut_place place;
};

struct ut_schema_object {
    const char *glob;
    const struct ut_schema_struct *structs[UT_BUFFER_TYPES];
};

struct ut_schema_span {
    struct ut_span_declaration declared; /* By labels. */
    struct ut_place place;
};

struct ut_schema {
    struct ut_schema_enum *enums; /* The named ones. */
    size_t enum_count;
    struct ut_schema_struct *structs;
    size_t struct_count;
    struct ut_schema_object *objects;
    size_t object_count;
    struct ut_schema_span *spans;
    size_t span_count;
    struct ut_document *document; /* Holds the names of a schema that was read. */
};

static inline uint32_t ut_schema_field_alignment(const struct ut_schema_struct *holder, uint32_t index)
{
    const struct ut_schema_struct *nested = holder->fields[index].nested;
    return nested ? nested->alignment : ut_type_size(holder->layout->fields[index].type);
}

static inline bool ut_schema_is_glob(const char *name)
{
    return strpbrk(name, "*?[") != NULL;
}

/* Whether it is an identifier; and whether it is the name of a type, with its keyword or its namespaces. */
bool ut_schema_is_identifier(const char *text);
bool ut_schema_is_c_type(const char *text);

/* The text is untrusted. Null after reporting problems. */
struct ut_schema *ut_schema_read(const void *text, size_t size, struct ut_problems *problems);

/* For what ut_schema_read gave. Takes null. */
void ut_schema_free(struct ut_schema *schema);

/* Whether a name is valid UTF-8 and fit to be shown. */
typedef bool ut_text_test(const void *bytes, size_t size);

/* Gives the YAML in a new buffer, or null for want of memory. Names that are no text become !!binary. */
char *ut_schema_write(const struct ut_schema *schema, ut_text_test *is_text, size_t *size);

/* Passes the struct's fields through `placer`. True if `arrangement` alone would put them where they are. */
bool ut_schema_place(const struct ut_schema_struct *placed, enum ut_arrangement arrangement,
                     struct ut_placer *placer);

typedef char ut_number_text[24];
const char *ut_schema_spell(const struct ut_schema_constant *constant, ut_number_text text);

/* Tells layouts of one name apart. False for want of memory. */
bool ut_schema_fingerprint(const struct ut_layout *layout, uint32_t *fingerprint);

/* A key for the recorded layouts that a struct replaces: all of that name if `fingerprint` is null. */
void ut_schema_claim(char claim[UT_SCHEMA_CLAIM_SIZE], const char *name, const uint32_t *fingerprint);

/* The layout's encoding in a new buffer, or null. */
uint8_t *ut_schema_encode(const struct ut_layout *layout, size_t *size);

#endif
