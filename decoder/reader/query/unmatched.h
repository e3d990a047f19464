/* An empty result should not hide a typing error: says which names and ids of a filter the trace lacks. */
#ifndef UTRACE_READER_QUERY_UNMATCHED_H
#define UTRACE_READER_QUERY_UNMATCHED_H

#include "decoder/reader/query/filter.h"

/* What --struct matches: a layout's name, or a track event's type. Null if there is neither. */
const char *struct_name_of(const struct trace_lane *lane, unsigned buffer_type);

void warn_of_unmatched(const struct trace *trace, const struct filter *filter);

#endif
