/* Streams the steps of one rank in the order of time, and notes where steps are lost. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_STEPS_H
#define UTRACE_ANALYSIS_DIAGNOSE_STEPS_H

#include "decoder/analysis/diagnose/job.h"

/* False for want of memory, which ends the walk. The step is valid only during the call. */
typedef bool step_visitor(void *context, const struct step *step);

enum step_source {
    OF_STEPS,
    OF_SIZES, /* The records of sizes for each peer instead. Their peers are as recorded. */
};

/* Both are false after an error, or if the visitor is. */
bool steps_walk(struct job *job, uint32_t rank, enum step_source source, step_visitor *visit, void *context);

/* For use before the job has ranks. */
bool steps_walk_process(struct job *job, const struct trace_process *process, step_visitor *visit,
                        void *context);

#endif
