/* Dumps and ring files as an input. */
#ifndef UTRACE_EXPORT_FTRACE_FROM_DUMPS_H
#define UTRACE_EXPORT_FTRACE_FROM_DUMPS_H

#include "decoder/export/common/literal.h"
#include "decoder/export/ftrace/markers.h"
#include "decoder/export/ftrace/streams.h"
#include "decoder/reader/query/hosts.h"

/* Zero-initialise it. */
struct dump_input {
    struct ftrace_job *job;
    struct timeline *timeline;
    struct hosts hosts;
    struct markers markers;
    struct lane_input *lanes;
    struct table labels; /* By type: its title, and what stands before each field. */
    const struct record_type *last_type;
    const struct literal *last_labels;
    struct literal_pool *pool;
    uint64_t time_ns; /* Of the last line. */
};

/* Adds its counts to the job. False after an error. */
bool dump_input_open(struct dump_input *input, struct ftrace_job *job, struct trace *trace);
void dump_input_release(struct dump_input *input);

/* Writes its lines, and between them those of the job's streams. */
void dump_input_write(struct dump_input *input);

void dump_input_print_stats(const struct dump_input *input, struct output *output);

#endif
