/* Finds earlier runs of a job that was restarted with no new job name or attempt number. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_RESTARTS_H
#define UTRACE_ANALYSIS_DIAGNOSE_RESTARTS_H

#include "decoder/analysis/diagnose/job.h"

/* Removes their processes from the job's sorted list, with a warning. False after an error. */
bool restarts_leave_out(struct job *job);

#endif
