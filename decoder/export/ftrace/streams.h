/* Merges streams of lines by time. Each input gives one or more: the events of a CPU, say. */
#ifndef UTRACE_EXPORT_FTRACE_STREAMS_H
#define UTRACE_EXPORT_FTRACE_STREAMS_H

#include "decoder/export/ftrace/convert.h"
#include "decoder/export/ftrace/lines.h"
#include "decoder/support/tournament.h"

/* The first member of its owner's own state. */
struct ftrace_stream {
    uint64_t time_ns; /* Of the event that it stands at. */
    /* Writes that event and moves to the next. False at the end, and after an error. */
    bool (*step)(struct ftrace_stream *stream);
};

/* What the inputs of one conversion add to and write through. */
struct ftrace_job {
    const struct ftrace_options *options;
    struct diag *diag;
    struct ftrace_lines lines; /* Open only while the streams are written. */
    struct ftrace_totals totals;
    uint64_t events;
    uint64_t events_done;
    ARRAY_OF(struct ftrace_stream *) streams;
    struct tournament turns;
};

/* The stream stands at its first event, and stays its owner's. The first added wins a tie. */
bool ftrace_add_stream(struct ftrace_job *job, struct ftrace_stream *stream);
bool ftrace_start_streams(struct ftrace_job *job);

/* Writes their events up to and with that time. False after an error, or once the output has failed. */
bool ftrace_write_streams(struct ftrace_job *job, uint64_t until_ns);

#endif
