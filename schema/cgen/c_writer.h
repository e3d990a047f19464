/* What the two halves of c_header_write share. */
#ifndef UTRACE_SCHEMA_CGEN_C_WRITER_H
#define UTRACE_SCHEMA_CGEN_C_WRITER_H

#include "decoder/support/output.h"
#include "schema/cgen/c_names.h"
#include "schema/cgen/unique_names.h"
#include "schema/yaml/schema.h"

struct c_struct {
    const char *tag;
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
    const char *assert_macro;
    bool lacks_memory;
};

static inline struct c_struct *c_struct_of(const struct c_writer *writer,
                                           const struct ut_schema_struct *source)
{
    return &writer->structs[source - writer->schema->structs];
}

/* Writes the struct and its assertions, after those nested in it, unless that has been done. */
void c_struct_write(struct c_writer *writer, const struct ut_schema_struct *source);

#endif
