/* Tells the ranks that died first from those that were then killed, or gave up. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_DEATHS_H
#define UTRACE_ANALYSIS_DIAGNOSE_DEATHS_H

#include "decoder/analysis/diagnose/ledger.h"

/* Once the records are read: says so in the job and its ranks. False after an error. */
bool deaths_order(struct job *job);

/* Whether the rank was going at its usual pace when another died, and has since been ended. */
bool was_cut_short(const struct job *job, uint32_t rank);

/*
 * Where all died alike: the rank whose signs of life in the strand's unfinished operation end long before
 * those of all the others, or NO_PEER.
 */
uint32_t deaths_first_in(const struct job *job, const struct strand *strand);

#endif
