/* A trace as an SQLite database of typed tables. */
#ifndef UTRACE_EXPORT_SQLITE_H
#define UTRACE_EXPORT_SQLITE_H

#include "decoder/reader/query/filter.h"

/* `path` is opened only once the database is whole. Failures are reported to the trace's diag. */
void sqlite_export(struct trace *trace, const struct filter *filter, const char *path);

#endif
