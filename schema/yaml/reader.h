/* What the parts of ut_schema_read share. A function that fails has reported why. */
#ifndef UTRACE_SCHEMA_YAML_READER_H
#define UTRACE_SCHEMA_YAML_READER_H

#include "schema/yaml/document.h"
#include "schema/yaml/name_index.h"
#include "schema/yaml/schema.h"
#include "schema/yaml/vocabulary.h"

enum ut_progress {
    UT_PROGRESS_UNREAD,
    UT_PROGRESS_READING,
    UT_PROGRESS_READ,
    UT_PROGRESS_FAILED,
};

/* A struct is read when it is first needed, so that the order in the file does not matter. */
struct ut_struct_source {
    struct ut_schema_struct *result;
    const struct ut_node *node;
    enum ut_progress progress;
};

struct ut_reader {
    struct ut_schema *schema;
    struct ut_problems *problems;
    struct ut_name_index enums;   /* Of struct ut_schema_enum. One that failed has no constants. */
    struct ut_name_index structs; /* Of struct ut_struct_source. */
    uint32_t depth;               /* Structs now being read. */
    size_t copied;                /* Bytes of enums and nested structs that fields have taken copies of. */
};

/* The value of each key, or null. */
struct ut_keyed {
    const struct ut_node *at[UT_KEYS];
};

/* read_values.c. `what` names the node in messages. */

void *ut_reader_allocate(struct ut_reader *reader, size_t count, size_t size);

/* Counts a copy against the limit. */
bool ut_reader_charge(struct ut_reader *reader, struct ut_place place, size_t bytes);

bool ut_node_is_empty(const struct ut_node *node);
bool ut_node_is_number(const struct ut_node *node);

bool ut_read_kind(struct ut_reader *reader, const struct ut_node *node, enum ut_node_kind kind,
                  const char *what);

/* Fills in the known keys even if it fails for others. */
bool ut_read_keys(struct ut_reader *reader, const struct ut_node *mapping, const struct ut_vocabulary *keys,
                  struct ut_keyed *values);

/* Only "" in quotes gives an empty text, and only if `may_be_empty`. */
bool ut_read_text(struct ut_reader *reader, const struct ut_node *node, const char *what, bool may_be_empty);

/* Fills in all but the name. */
bool ut_read_constant(struct ut_reader *reader, const struct ut_node *node, const char *what,
                      struct ut_schema_constant *constant);

/* These two leave the result as it is if `node` is null. */
bool ut_read_number(struct ut_reader *reader, const struct ut_node *node, const char *what, uint32_t least,
                    uint32_t most, uint32_t *number);
bool ut_read_word(struct ut_reader *reader, const struct ut_node *node, const struct ut_vocabulary *words,
                  int *value);

/* read_enums.c */

bool ut_read_enum(struct ut_reader *reader, const struct ut_node *node, struct ut_schema_enum *result);

/* Reads a field's `enum` or `flags`. The field has its type and naming. */
const struct ut_schema_enum *ut_read_field_names(struct ut_reader *reader, const struct ut_node *node,
                                                 struct ut_field *field);

/* read_structs.c */

/* `use` is where it is needed. */
bool ut_read_struct(struct ut_reader *reader, struct ut_struct_source *source, struct ut_place use);

void ut_guess_struct(const struct ut_reader *reader, struct ut_guess *guess);

/* read_spans.c */

void ut_read_span(struct ut_reader *reader, const struct ut_node *name, const struct ut_node *node,
                  struct ut_schema_span *result);

/* read_fields.c */

/* Reads all but the offset. The caller releases `field` in either case. */
bool ut_read_field(struct ut_reader *reader, const struct ut_keyed *keys, struct ut_field *field,
                   struct ut_schema_field *details);

#endif
