/* Reads schema files, and reports their problems as FILE:LINE:COLUMN: CAUSE. */
#ifndef UTRACE_READER_INPUT_SCHEMA_FILE_H
#define UTRACE_READER_INPUT_SCHEMA_FILE_H

#include "decoder/support/diag.h"
#include "schema/yaml/schema.h"

/* Both are null after errors. "-" is stdin. */
struct ut_schema *schema_file_read(const char *path, struct diag *diag);
struct ut_schema *schema_file_parse(const char *name, const void *text, size_t size, struct diag *diag);

#endif
