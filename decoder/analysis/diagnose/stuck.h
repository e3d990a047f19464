/* Looks for a suspect in the operations that all members have issued. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_STUCK_H
#define UTRACE_ANALYSIS_DIAGNOSE_STUCK_H

#include "decoder/analysis/diagnose/waits.h"

/* After links_find. False after an error. */
bool stuck_blame(struct waits *waits);

#endif
