/* Writes a trace's dumps as one file, with the call sites of its records and its stacks resolved. */
#ifndef UTRACE_EXPORT_PACK_PACK_H
#define UTRACE_EXPORT_PACK_PACK_H

#include "decoder/reader/query/filter.h"
#include "decoder/reader/symbols/call_sites.h"
#include "decoder/support/output.h"

struct pack_options {
    const struct filter *filter;
    struct call_sites *sites; /* Those that name the trace's symbols, so that these are packed too. */
    bool redacts;
};

/* False after an error. A failure of the output is left for output_close to report. */
bool pack_write(const struct trace *trace, const struct pack_options *options, struct output *output);

#endif
