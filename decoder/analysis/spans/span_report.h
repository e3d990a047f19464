/* `utrace spans`. docs/spans.md describes what it prints. */
#ifndef UTRACE_ANALYSIS_SPANS_SPAN_REPORT_H
#define UTRACE_ANALYSIS_SPANS_SPAN_REPORT_H

#include "decoder/reader/query/read_options.h"
#include "decoder/support/output.h"

struct span_options {
    name_set names; /* Of the spans to show; empty for all. */
    name_set by;
    bool lists_open;
    enum text_or_json format;
};

/* Errors go to trace->diag. */
void span_report(struct trace *trace, const struct read_options *reading, const struct span_options *options,
                 struct output *output);

#endif
