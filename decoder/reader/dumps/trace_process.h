/* Derives what needs all of a process's dumps: clock, pairs, layouts, kinds, counts and time of the fault. */
#ifndef UTRACE_READER_DUMPS_TRACE_PROCESS_H
#define UTRACE_READER_DUMPS_TRACE_PROCESS_H

#include "decoder/reader/dumps/trace.h"

/* False for want of memory. */
bool process_settle(struct trace *trace, struct trace_process *process);

#endif
