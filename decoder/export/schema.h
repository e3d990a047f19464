/* `utrace schema export`: recorded layouts as a schema that decodes them as they decode by themselves. */
#ifndef UTRACE_EXPORT_SCHEMA_H
#define UTRACE_EXPORT_SCHEMA_H

#include "decoder/reader/dumps/trace.h"

/* The YAML for the layouts of these lanes, in a new buffer. Null for want of memory. */
char *schema_export(struct trace_lane *const *lanes, size_t count, size_t *size);

/* The same for layouts from elsewhere. */
char *schema_of_layouts(struct ut_layout *const *layouts, size_t count, size_t *size);

#endif
