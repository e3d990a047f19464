/* What --schema does: the structs of YAML files take the place of a trace's layouts. */
#ifndef UTRACE_READER_QUERY_SCHEMA_OVERRIDE_H
#define UTRACE_READER_QUERY_SCHEMA_OVERRIDE_H

#include "decoder/reader/dumps/trace.h"

struct schema_override;

/* Reads any files. Their paths must outlive it. Null after errors that name file, line, column and cause. */
struct schema_override *schema_override_load(char *const *paths, size_t count, struct diag *diag);

/*
 * Changes `layouts` in the trace's lanes: a struct replaces the recorded one of its name, and `objects`
 * assigns structs by object name and buffer type. A later file wins. Call it once, before anything looks at
 * the layouts, and free the override only after their last use. False after an error.
 */
bool schema_override_apply(const struct schema_override *override, struct trace *trace);

/* Takes null. */
void schema_override_free(struct schema_override *override);

#endif
