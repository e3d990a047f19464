/* The kinds of record that a process described at run time. */
#ifndef UTRACE_READER_DUMPS_TRACE_KINDS_H
#define UTRACE_READER_DUMPS_TRACE_KINDS_H

#include "decoder/reader/dumps/trace_index.h"

/* Fills process->kinds from its catalog. False for want of memory. */
bool process_settle_kinds(struct trace *trace, struct trace_process *process);

#endif
