/* Tells a rank that is behind from one whose dump is merely older than the others'. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_EARLY_DUMPS_H
#define UTRACE_ANALYSIS_DIAGNOSE_EARLY_DUMPS_H

#include "decoder/analysis/diagnose/ledger.h"

/* Sets `is_early` in the coverage of such processes. False after an error. */
bool early_dumps_mark(struct ledger *ledger);

#endif
