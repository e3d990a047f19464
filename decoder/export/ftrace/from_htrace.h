/* A hiprofiler trace as an input: a stream for each CPU. */
#ifndef UTRACE_EXPORT_FTRACE_FROM_HTRACE_H
#define UTRACE_EXPORT_FTRACE_FROM_HTRACE_H

#include "decoder/export/ftrace/streams.h"
#include "decoder/reader/dumps/trace.h"

struct htrace_input;

/* Adds its streams and counts to the job. `dumps` is what it is merged with, or null. Null after an error. */
struct htrace_input *htrace_input_open(struct ftrace_job *job, struct stores *stores, uint32_t store,
                                       const struct trace *dumps);
void htrace_input_free(struct htrace_input *input);

/* Once the streams are written: warns of events of unknown kinds, and prints to `stats` unless it is null. */
void htrace_input_report(const struct htrace_input *input, struct output *stats);

#endif
