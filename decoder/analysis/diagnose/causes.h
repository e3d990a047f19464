/* Follows the waits to their roots. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_CAUSES_H
#define UTRACE_ANALYSIS_DIAGNOSE_CAUSES_H

#include "decoder/analysis/diagnose/waits.h"

/* Sets the root of every wait, and finds the deadlocks. False after an error. */
bool causes_find(struct waits *waits);

#endif
