/* Warns where an answer has a hole that the records themselves do not show. */
#ifndef UTRACE_READER_QUERY_HOLES_H
#define UTRACE_READER_QUERY_HOLES_H

#include "decoder/reader/query/filter.h"

/* Of the processes and lanes that the filter takes. */
void warn_of_holes(const struct trace *trace, const struct filter *filter);

#endif
