/* Tells from a snapshot of a job's rings whether it hangs. */
#ifndef UTRACE_ANALYSIS_RUN_HANG_H
#define UTRACE_ANALYSIS_RUN_HANG_H

#include "decoder/reader/dumps/trace.h"

/* Whether something has been open in a live process for that long, and nothing has progressed meanwhile. */
bool job_is_hung(struct trace *trace, int64_t for_ns);

/* Unix time of the newest record, or 0. */
int64_t job_last_record_ns(const struct trace *trace);

#endif
