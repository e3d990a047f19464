/* Sorts the ranks of each mismatch into camps, and blames the smaller ones. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_MAJORITY_H
#define UTRACE_ANALYSIS_DIAGNOSE_MAJORITY_H

#include "decoder/analysis/diagnose/waits.h"

/* Reads those ranks again, since the ledger keeps no values. False after an error. */
bool camps_find(struct waits *waits);

#endif
