/* `utrace report`, for the command and the library. */
#ifndef UTRACE_ANALYSIS_PROFILE_REPORT_H
#define UTRACE_ANALYSIS_PROFILE_REPORT_H

#include "decoder/analysis/profile/options.h"

/*
 * Adds the words to the options, makes the report, and releases the options. The output is not touched until
 * all input has been read.
 */
enum exit_status report_run(struct report_options *options, char *const *words, size_t count,
                            struct diag *diag);

#endif
