/* The newest few records of each thread of a process, from all its objects, that the filter takes. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_LAST_RECORDS_H
#define UTRACE_ANALYSIS_DIAGNOSE_LAST_RECORDS_H

#include "decoder/analysis/diagnose/diagnosis.h"

/* `is_first`: of its thread. False to stop, after an error or once the output has failed. */
typedef bool last_record_visitor(void *context, const struct record *record, bool is_first);

/* Thread by thread, oldest record first. False after an error, or if the visitor stopped. */
bool last_records_walk(struct diagnosis *diagnosis, const struct trace_process *process,
                       last_record_visitor *visit, void *context);

#endif
