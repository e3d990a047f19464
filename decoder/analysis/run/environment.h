/* The variables under which a program records with no change to it. */
#ifndef UTRACE_ANALYSIS_RUN_ENVIRONMENT_H
#define UTRACE_ANALYSIS_RUN_ENVIRONMENT_H

#include "decoder/support/output.h"

#define JOB_VARIABLE "UTRACE_JOB_FALLBACK"

/*
 * Sets them in this process. It keeps what the user has set, and warns where that leaves an adapter out.
 * `folder` is that of -o, or null. With a `listing` it also prints each as NAME=VALUE.
 */
void environment_set(const char *folder, struct output *listing, struct diag *diag);

/* Null if it is unset or empty. */
const char *environment_value(const char *name);

#endif
