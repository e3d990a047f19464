/* What the parts of c_header_write share. */
#ifndef UTRACE_SCHEMA_CGEN_C_WRITER_H
#define UTRACE_SCHEMA_CGEN_C_WRITER_H

#include "decoder/support/output.h"
#include "schema/cgen/c_names.h"
#include "schema/cgen/unique_names.h"
#include "schema/yaml/schema.h"

struct c_struct {
    const char *type;          /* As in a declaration. */
    const char *bits_function; /* Or null. Tells whether the bit-fields of a c_type agree with the schema. */
    const char *register_function;
    uint32_t alignment; /* The compiler's. 0 until the struct is written. */
};

struct c_writer {
    const struct ut_schema *schema;
    const char *path;
    struct diag *diag;
    struct output *output;
    struct c_name prefix;
    struct table globals;     /* Unique names of macros, tags and functions. */
    struct table macros;      /* Those that a member's name must also avoid. */
    struct c_struct *structs; /* In step with the schema's. */
    struct table types;       /* Holds the text of each. */
    const char *assert_macro;
    bool lacks_memory;
};

static inline struct c_struct *c_struct_of(const struct c_writer *writer,
                                           const struct ut_schema_struct *source)
{
    return &writer->structs[source - writer->schema->structs];
}

/* A name for the whole header: the prefix and two words. */
const char *c_writer_claim(struct c_writer *writer, const char *first, const char *second);

/* For a struct with a c_type: reports the fields that no member can be named after; and writes the
 * assertions. */
bool c_checks_are_possible(const struct ut_schema_struct *source, const char *path, struct diag *diag);
void c_checks_write(struct c_writer *writer, const struct ut_schema_struct *source);

/* Reports misspelt structs; and declares the spans that begin in the object, or with null, all of them. */
bool c_spans_check(const struct ut_schema *schema, const char *path, struct diag *diag);
void c_spans_write(const struct c_writer *writer, const struct ut_schema_object *object);

/* Writes the struct and its assertions, after those nested in it, unless that has been done. */
void c_struct_write(struct c_writer *writer, const struct ut_schema_struct *source);

#endif
