/* Dumps and ring files as an input. */
#ifndef UTRACE_EXPORT_FTRACE_FROM_DUMPS_H
#define UTRACE_EXPORT_FTRACE_FROM_DUMPS_H

#include "decoder/export/ftrace/streams.h"
#include "decoder/reader/dumps/trace.h"

struct dump_input;

/* Adds its streams and counts to the job, and aligns the clocks of the trace. Null after an error. */
struct dump_input *dump_input_open(struct ftrace_job *job, struct trace *trace);
void dump_input_free(struct dump_input *input);

/* Once the streams are written: prints the counts of each lane to `stats`, unless that is null. */
void dump_input_report(const struct dump_input *input, struct output *stats);

#endif
