/* Counts spans by their name and by the values of some fields, and prints the counts. */
#ifndef UTRACE_ANALYSIS_SPANS_GROUPS_H
#define UTRACE_ANALYSIS_SPANS_GROUPS_H

#include "decoder/analysis/spans/span_report.h"
#include "decoder/reader/query/selection.h"
#include "decoder/reader/timeline/spans.h"

struct span_groups;

/* Null after an error, such as a field that no span has. */
struct span_groups *span_groups_create(struct trace *trace, const struct spans *spans,
                                       const struct span_options *options, const struct layout_list *layouts);
void span_groups_free(struct span_groups *groups);

/* False for want of memory. */
bool span_groups_add(struct span_groups *groups, const struct span *span);

void span_groups_print(struct span_groups *groups, struct output *output);

#endif
