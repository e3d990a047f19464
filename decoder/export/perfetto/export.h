/* Writes a trace in Perfetto's protobuf format. docs/timelines.md says what becomes of each record. */
#ifndef UTRACE_EXPORT_PERFETTO_EXPORT_H
#define UTRACE_EXPORT_PERFETTO_EXPORT_H

#include "decoder/reader/query/filter.h"
#include "decoder/support/output.h"

/* Errors go to trace->diag; a failed write is left for output_close. */
void perfetto_export(struct trace *trace, const struct filter *filter, struct output *output);

#endif
