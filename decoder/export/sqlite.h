/* A trace as an SQLite database of typed tables. */
#ifndef UTRACE_EXPORT_SQLITE_H
#define UTRACE_EXPORT_SQLITE_H

#include "decoder/reader/query/filter.h"
#include "decoder/support/output.h"

/* Failures are reported to the trace's diag. */
void sqlite_export(struct trace *trace, const struct filter *filter, struct output *output);

#endif
