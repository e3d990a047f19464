/* `utrace schema gen`: a schema as a C header. Of the schema's text only identifiers and numbers reach it. */
#ifndef UTRACE_SCHEMA_CGEN_C_HEADER_H
#define UTRACE_SCHEMA_CGEN_C_HEADER_H

#include "decoder/support/output.h"
#include "schema/yaml/schema.h"

/* Reports what stands in the way of a header, as problems of the file `path`. */
bool c_header_check(const struct ut_schema *schema, const char *path, struct diag *diag);

/* For a schema that passed the check, and a prefix that passed c_name_is_prefix. False after an error. */
bool c_header_write(const struct ut_schema *schema, const char *path, const char *prefix,
                    struct output *output, struct diag *diag);

#endif
