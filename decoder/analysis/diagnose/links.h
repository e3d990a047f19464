/* Joins each wait to those that hold up the ranks which it needs, and blames the ranks that nothing holds up.
 */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_LINKS_H
#define UTRACE_ANALYSIS_DIAGNOSE_LINKS_H

#include "decoder/analysis/diagnose/waits.h"

/* False after an error. */
bool links_find(struct waits *waits);

#endif
