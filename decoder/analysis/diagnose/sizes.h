/* Compares what each member of an unfinished collective sends to each other one with what that expects. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_SIZES_H
#define UTRACE_ANALYSIS_DIAGNOSE_SIZES_H

#include "decoder/analysis/diagnose/waits.h"

/* Makes a mismatch of each wait in which they differ. Reads the members' sizes. False after an error. */
bool sizes_compare(struct waits *waits);

#endif
