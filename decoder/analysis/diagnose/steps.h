/* Streams the steps of some processes of one rank in the order of time, and notes where steps are lost. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_STEPS_H
#define UTRACE_ANALYSIS_DIAGNOSE_STEPS_H

#include "decoder/analysis/diagnose/job.h"

/* False for want of memory, which ends the walk. The step is valid only during the call. */
typedef bool step_visitor(void *context, const struct step *step);

/* False after an error. */
bool steps_walk(struct job *job, const struct trace_process *const *processes, size_t count,
                step_visitor *visit, void *context);

static inline bool steps_walk_rank(struct job *job, uint32_t rank, step_visitor *visit, void *context)
{
    return steps_walk(job, job_processes_of(job, rank), job_rank(job, rank)->process_count, visit, context);
}

#endif
