/* Runs a command so that it records, and says why it stopped. docs/run.md gives the rules. */
#ifndef UTRACE_ANALYSIS_RUN_RUN_H
#define UTRACE_ANALYSIS_RUN_RUN_H

#include "decoder/support/diag.h"

struct run_options {
    const char *folder; /* Absolute, or null. */
    int64_t hang_ns;    /* Or 0. */
};

/* `command` ends with a null. This process ends as the command does. */
_Noreturn void run_job(char *const *command, const struct run_options *options, struct diag *diag);

#endif
