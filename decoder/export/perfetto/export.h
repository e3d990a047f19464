/* Writes a trace in Perfetto's protobuf format. docs/timelines.md says what becomes of each record. */
#ifndef UTRACE_EXPORT_PERFETTO_EXPORT_H
#define UTRACE_EXPORT_PERFETTO_EXPORT_H

#include "decoder/reader/dumps/trace.h"
#include "decoder/support/output.h"

/* Exports all lanes. False after an error on trace->diag; a failed write is left for output_close. */
bool perfetto_export(struct trace *trace, struct output *output);

#endif
