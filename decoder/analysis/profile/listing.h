/* What an input holds, listed and not summed. */
#ifndef UTRACE_ANALYSIS_PROFILE_LISTING_H
#define UTRACE_ANALYSIS_PROFILE_LISTING_H

#include "decoder/reader/input/input.h"
#include "decoder/reader/perf/recording.h"

/* A recording's header, events, records and features, or a trace's records. A null output is stdout. */
void list_input(char *path, const char *output_path, struct diag *diag);

/* A new string, "[path,buildid],[path,buildid]", of hiperf's embedded files or a trace's modules. Null after
 * an error. */
char *list_symbol_files(char *path, struct diag *diag);

#endif
