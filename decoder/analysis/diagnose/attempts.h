/* Chooses one attempt of one job among all that the dumps hold. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_ATTEMPTS_H
#define UTRACE_ANALYSIS_DIAGNOSE_ATTEMPTS_H

#include "decoder/analysis/diagnose/job.h"

/*
 * Sets the job's name and attempt, and removes the other processes from its list, with a warning. `name` and
 * `attempt` may be null. False after an error.
 */
bool attempts_keep_one(struct job *job, const char *name, const char *attempt);

bool attempts_are_equal(const struct trace_process *a, const struct trace_process *b);

#endif
