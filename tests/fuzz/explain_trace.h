/* The page of `utrace explain`, in both formats. It draws on spans, slices, saved stacks and call sites. */
#ifndef UTRACE_TESTS_FUZZ_EXPLAIN_TRACE_H
#define UTRACE_TESTS_FUZZ_EXPLAIN_TRACE_H

#include <stdlib.h>

#include "decoder/analysis/explain/explain.h"
#include "decoder/reader/symbols/call_sites.h"

static void explain_trace(struct trace *trace, struct output *output)
{
    const struct input input = {.trace = trace, .sites = call_sites_create(NULL, 0, trace->diag)};
    if (!input.sites)
        abort();
    explain(&input, &(struct explain_options){.format = AS_TEXT}, output);
    explain(&input, &(struct explain_options){.format = AS_JSON}, output);
    call_sites_free(input.sites);
}

#endif
