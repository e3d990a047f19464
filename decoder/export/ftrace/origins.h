/* Starts the lines of recorded threads. Viewers know a thread only by its id, so no two get the same. */
#ifndef UTRACE_EXPORT_FTRACE_ORIGINS_H
#define UTRACE_EXPORT_FTRACE_ORIGINS_H

#include "decoder/export/ftrace/lines.h"
#include "decoder/reader/query/hosts.h"

struct origins {
    struct ftrace_lines *lines;
    struct hosts hosts;
    struct lane_origin *lanes;
    bool out_of_memory; /* A line has been started with a wrong id. */
};

/* False for want of memory. Release it in either case, or while it is still zeroed. */
bool origins_init(struct origins *origins, struct ftrace_lines *lines, const struct trace *trace);
void origins_release(struct origins *origins);

/* For a thread of the lane's process. Returns the id of that process in the text. */
int32_t origins_start_line(struct origins *origins, const struct trace_lane *lane, uint32_t tid,
                           uint64_t time_ns);

#endif
